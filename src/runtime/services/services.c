#include "runtime/services/services.h"

#include "runtime/runtime.h"
#include "runtime/services/limits.h"
#include "runtime/services/server.h"
#include "runtime/services/statement.h"

#include <stdlib.h>
#include <unistd.h>

void *llvm_omp_target_alloc_host(size_t size, int device);
void llvm_omp_target_free_host(void *memory, int device);
int omp_in_parallel(void);

typedef struct Channel Channel;
struct Channel {
    Slot *slots;
    int device;
    CudaContext context;
    Channel *next;
};

static GpuDriver driver;
static Channel *channels;
static pid_t serving_process;

// libomptarget has opened it.
static bool find_driver(void) {
    void *library = dlopen(LIBCUDA_NAME, RTLD_LAZY | RTLD_NOLOAD);
    return library && LIBCUDA_FIND(library, &driver, cuCtxGetCurrent) &&
           LIBCUDA_FIND(library, &driver, cuCtxPushCurrent_v2) &&
           LIBCUDA_FIND(library, &driver, cuCtxPopCurrent_v2) &&
           LIBCUDA_FIND(library, &driver, cuCtxSynchronize) &&
           LIBCUDA_FIND(library, &driver, cuCtxGetDevice) &&
           LIBCUDA_FIND(library, &driver, cuCtxGetLimit) &&
           LIBCUDA_FIND(library, &driver, cuCtxSetLimit) &&
           LIBCUDA_FIND(library, &driver, cuDeviceGetAttribute) &&
           LIBCUDA_FIND(library, &driver, cuMemGetInfo_v2);
}

// A kernel that is still running would wait for ever once the server has gone. The child of a fork
// has neither the server nor the GPU.
static void close_channels(void *unused) {
    (void)unused;
    if (getpid() != serving_process)
        return;
    for (const Channel *channel = channels; channel; channel = channel->next)
        if (driver.cuCtxPushCurrent_v2(channel->context) == 0) {
            driver.cuCtxSynchronize();
            driver.cuCtxPopCurrent_v2(&(CudaContext){0});
        }
    fatweld_rt_stop_serving();
    for (Channel *channel; (channel = channels); free(channel)) {
        channels = channel->next;
        llvm_omp_target_free_host(channel->slots, channel->device);
    }
}

// Allocating also makes the device's context the thread's current one.
static Slot *open_channel(int device) {
    Channel *channel = fatweld_rt_reallocate(NULL, sizeof *channel);
    *channel = (Channel){llvm_omp_target_alloc_host(CHANNEL_SLOTS * sizeof(Slot), device), device,
                         .next = channels};
    if (!channel->slots || !(channels || find_driver()) ||
        driver.cuCtxGetCurrent(&channel->context))
        fatweld_rt_fail(&(Statement){0}, "cannot share host memory with OpenMP device %d", device);
    fatweld_rt_serve(channel->slots);
    if (!channels) {
        serving_process = getpid();
        fatweld_rt_at_unload(close_channels);
    }
    channels = channel;
    return channel->slots;
}

HostServices fatweld_rt_start_services(const ImageNeeds *needs, int device) {
    HostServices services = {.slots = open_channel(device)};
    fatweld_rt_set_limits(&driver, needs, &services);
    return services;
}

// libomp launches for nowait from a team of its own.
bool fatweld_rt_launch_begins(void) {
    bool is_alone = !omp_in_parallel();
    if (is_alone)
        fatweld_rt_lone_launches++;
    return is_alone;
}

void fatweld_rt_launch_returns(void) {
    fatweld_rt_lone_launches--;
}
