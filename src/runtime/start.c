// The two steps, and when they happen. Registering is bookkeeping and never reaches the driver.
// Activating starts CUDA, which harms programs that fork or choose a GPU first, so it waits for
// the first launch wherever launches are intercepted.
#include "runtime/cuda.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

extern void *__dso_handle __attribute__((weak, visibility("hidden")));
extern int __cxa_atexit(void (*function)(void *), void *argument, void *dso);

static pthread_mutex_t activation_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool waits_for_launch;
static bool is_manual;

// A destructor would run too late, after cudart has shut down.
void fatweld_rt_at_unload(void (*function)(void *unused)) {
    __cxa_atexit(function, NULL, (void *)&__dso_handle);
}

void fatweld_rt_register(void) {
    table_each(image, fatweld_rt_table.images) fatweld_rt_bind(image);
    fatweld_rt_register_modules();
}

static bool activate(void) {
    if (!(fatweld_rt_table.flags & TABLE_GPU_READS_TYPES))
        return true;
    int outer_mode = fatweld_rt_cuda_capture_mode(CUDA_CAPTURE_RELAXED);
    bool is_ready = fatweld_rt_register_pages();
    is_ready &= fatweld_rt_fill_slots();
    fatweld_rt_cuda_capture_mode(outer_mode);
    return is_ready;
}

int fatweld_rt_on_event(TableEvent event) {
    bool is_ready = true;
    pthread_mutex_lock(&activation_lock);
    if (event == TABLE_EVENT_DEVICE_RESET) {
        waits_for_launch = !is_manual;
    } else if (event == TABLE_EVENT_ACTIVATE || waits_for_launch) {
        is_ready = activate();
        waits_for_launch = false;
    }
    pthread_mutex_unlock(&activation_lock);
    return !is_ready;
}

void fatweld_rt_before_launch(void) {
    if (!waits_for_launch)
        return;
    fatweld_rt_broadcast(TABLE_EVENT_FIRST_LAUNCH);
    fatweld_rt_on_event(TABLE_EVENT_FIRST_LAUNCH); // in case a linker script dropped our note
}

void fatweld_rt_start(void) {
    const char *when = getenv("FATWELD_ACTIVATE");
    when = when ? when : "";
    is_manual = strcmp(when, "manual") == 0;
    if (is_manual)
        return;
    bool at_load = strcmp(when, "load") == 0;
    if (!at_load && *when)
        fatweld_rt_warn("FATWELD_ACTIVATE=%s is ignored; use load or manual", when);
    if (!at_load && (fatweld_rt_table.flags & TABLE_WAITS_FOR_LAUNCH))
        waits_for_launch = true;
    else
        fatweld_rt_on_event(TABLE_EVENT_ACTIVATE);
}
