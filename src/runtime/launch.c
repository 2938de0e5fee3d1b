// Stands between the program and its launch calls, through the linker's --wrap.
// This is an object of its own, linked only where activation can wait for the first launch.
#include "runtime/runtime.h"

typedef struct {
    unsigned x, y, z;
} Dim3;

#define GRID_PARAMETERS                                                                            \
    const void *kernel, Dim3 grid, Dim3 block, void **args, size_t shared, void *stream
#define GRID_ARGUMENTS kernel, grid, block, args, shared, stream
#define THREE_POINTERS_PARAMETERS void *first, void *second, void *third
#define THREE_POINTERS_ARGUMENTS first, second, third
#define TWO_POINTERS_PARAMETERS void *first, void *second
#define TWO_POINTERS_ARGUMENTS first, second

#define INTERCEPT(name, shape)                                                                     \
    typedef int name##_type(shape##_PARAMETERS);                                                   \
    name##_type __wrap_##name;                                                                     \
    int __wrap_##name(shape##_PARAMETERS) {                                                        \
        fatweld_rt_before_launch();                                                                \
        return TABLE_FUNCTION(name)(shape##_ARGUMENTS);                                            \
    }

TABLE_LAUNCH_FUNCTIONS(INTERCEPT)

typedef int cudaDeviceReset_type(void);
cudaDeviceReset_type __wrap_cudaDeviceReset;

int __wrap_cudaDeviceReset(void) {
    int result = TABLE_FUNCTION(cudaDeviceReset)();
    fatweld_rt_broadcast(TABLE_EVENT_DEVICE_RESET);
    return result;
}
