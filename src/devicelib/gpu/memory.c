// A GPU's heap and stack, whose sizes runtime/services/limits.c has set.
#include "devicelib/memory.h"

#include "devicelib/image.h"
#include "devicelib/stop.h"

void *malloc(size_t size);

enum {
    SLEEP = 1000000, // in nanoseconds
    ATTEMPTS = 2000,
};

// A heap that is too small for all the running threads at once can still serve them in turns.
__attribute__((noinline)) void *__fatweld_allocate(size_t size, const char *file, int line) {
#pragma nounroll
    for (unsigned attempt = 0; attempt < ATTEMPTS; attempt++) {
        void *memory = malloc(size ? size : 1);
        if (memory)
            return memory;
        if (size > __fatweld_image.services.heap_size)
            break;
        __asm__ volatile("nanosleep.u32 %0;" ::"n"(SLEEP) : "memory");
    }
    __fatweld_runtime_error_with("the GPU's heap has no room for ", size,
                                 " bytes; set LIBOMPTARGET_HEAP_SIZE to a larger heap, in bytes",
                                 file, line);
}

// Each thread's stack has the same addresses, so one variable serves a block.
__attribute__((address_space(3), loader_uninitialized)) unsigned __fatweld_stack_at_start;

__attribute__((always_inline)) static unsigned stack_pointer(void) {
    unsigned pointer;
    __asm__ volatile("stacksave.u32 %0;" : "=r"(pointer));
    return pointer;
}

__attribute__((always_inline)) void __fatweld_note_stack(void) {
    __atomic_store_n(&__fatweld_stack_at_start, stack_pointer(), __ATOMIC_RELAXED);
}

__attribute__((always_inline)) void __fatweld_check_stack(const char *message, const char *file,
                                                          int line) {
    unsigned used = __atomic_load_n(&__fatweld_stack_at_start, __ATOMIC_RELAXED) - stack_pointer();
    if (used > __fatweld_image.services.stack_room)
        __fatweld_runtime_error_with(message, __fatweld_image.services.stack_size,
                                     " bytes; set LIBOMPTARGET_STACK_SIZE to more", file, line);
}
