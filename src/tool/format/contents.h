// The kernels and managed variables of a cubin or of PTX.
#pragma once

#include "base/diag.h"
#include "base/text.h"

typedef struct {
    const char *name;
    uint64_t size; // of its code or its text
} Kernel;

typedef struct {
    VEC(Kernel) kernels;
    Strings managed;
    Strings grid_constants; // as KERNEL:N; a cubin does not record them
} Contents;

// Whether it is a cubin or PTX that defines no function and no variable, as the link that nvcc adds
// to every library gives.
bool contents_are_empty(Bytes code);

// Any other kind of code has none. The names last as long as the arena and the code.
bool contents_read(Arena *arena, Bytes code, Contents *contents, Diag *diag);
