// Memory for the code that flang generates, which takes for granted that there is enough.
// worker/fortran/memory.c puts in the calls.
#include "devicelib/memory.h"

void free(void *memory);

// What lies just before an automatic variable. A procedure's variables form a stack, and the
// address of the last stands for the whole.
typedef struct {
    char *below;
    char *room;  // where the unused part of the procedure's reserve starts
    void *block; // on the heap, or null if the variable is in the reserve
} Header;

static Header *header_of(char *variable) {
    return (Header *)variable - 1;
}

static char *after_header(char *start, size_t alignment) {
    return __builtin_align_up(start + sizeof(Header), alignment);
}

// Small variables come from a reserve in the procedure's frame, since a GPU's malloc is slow.
__attribute__((always_inline)) char *__fatweld_push_automatic(char *top, char *reserve,
                                                              size_t reserve_size, size_t size,
                                                              size_t alignment, const char *file,
                                                              int line) {
    Header header = {.below = top, .room = top ? header_of(top)->room : reserve};
    char *variable = after_header(header.room, alignment);
    size_t start = (size_t)(variable - reserve);
    if (start <= reserve_size && size <= reserve_size - start) {
        header.room = variable + size;
    } else {
        size_t padded = __builtin_elementwise_add_sat(size, sizeof(Header) + alignment);
        header.block = __fatweld_allocate(padded, file, line);
        variable = after_header(header.block, alignment);
    }
    *header_of(variable) = header;
    return variable;
}

__attribute__((always_inline)) void __fatweld_pop_automatics(char *top, const char *kept) {
#pragma nounroll
    while (top != kept) {
        Header header = *header_of(top);
        if (header.block)
            free(header.block);
        top = header.below;
    }
}

// For a thread's copy of an array of DO CONCURRENT: see tool/compile/work_arrays.c.
void __fatweld_write_back_changes(char *shared, const char *own, const char *start, size_t size) {
    for (size_t i = 0; i < size; i++)
        if (own[i] != start[i])
            shared[i] = own[i];
}
