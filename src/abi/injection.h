// What a retrofit tells the runtime that it injects, besides the table.
#pragma once

#include <stdint.h>

typedef void Constructor(int count, char **args, char **environment);
typedef void Procedure(void);

typedef struct {
    Constructor *first_constructor, *last_constructor; // whose places the runtime took
    Procedure *destructor;
    uint64_t own_address; // as it was linked, from which a static file learns where it was loaded
    uint64_t constants_size; // of the runtime's imports, this, and the table
} Injection;
