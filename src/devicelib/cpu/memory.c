// The CPU device's heap and stack, which are those of the host's threads.
#include "devicelib/memory.h"

#include "devicelib/stop.h"

void *malloc(size_t size);
size_t fatweld_rt_size_of_full_stack(void);

__attribute__((noinline)) void *__fatweld_allocate(size_t size, const char *file, int line) {
    void *memory = malloc(size ? size : 1);
    if (!memory)
        __fatweld_runtime_error_with("the heap has no room for ", size, " bytes", file, line);
    return memory;
}

void __fatweld_check_stack(const char *message, const char *file, int line) {
    size_t size = fatweld_rt_size_of_full_stack();
    if (size)
        __fatweld_runtime_error_with(message, size, " bytes; raise ulimit -s and OMP_STACKSIZE",
                                     file, line);
}
