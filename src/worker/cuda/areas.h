// What is known of the pointers in one function: which areas of memory they may point into, and
// what may happen to those areas. Knowledge only grows. See points_to.c for the method.
#pragma once

#include "base/vec.h"

#include <stdbool.h>
#include <stdint.h>

#define ANYWHERE INT64_MIN // as a position or an offset
#define ANY_SIZE INT64_MAX

typedef struct Area Area;

// Some bytes of a value or of an area may hold a pointer into the target, or a piece of one.
typedef struct {
    int64_t position; // of the pointer, in whatever holds it
    Area *target;
    int64_t offset; // in the target
} Fact;

typedef struct {
    Fact *items;
    size_t count, capacity;
    Arena *scratch; // set for a temporary list, whose growth does not count as a change
} Facts;

// The parts of a message: a function, what it does, and to whom. A null place means that there is
// no cause.
typedef struct {
    const char *place, *what, *other;
} Cause;

typedef VEC(Area *) Areas;

typedef enum {
    AREA_LOCAL,   // a variable of the function, or its copy of a by-value parameter
    AREA_OUTER,   // whatever a caller gives it
    AREA_FOREIGN, // all other memory, and all that has escaped
} AreaKind;

struct Area {
    AreaKind kind;
    Facts contents; // of an outer area, only what this function puts there
    const char *written_in;
    Cause escapes;  // it is lost from sight, with all that it holds
    Cause observed; // by a use that can tell a shared copy from a private one

    // An outer area is an argument, or the target of any pointer in some bytes of its holder.
    const Area *holder;
    int64_t start, size;
    size_t number; // among the function's outer areas
    unsigned depth;
    Areas held;
    Facts compared_with; // pointers into other outer areas
    const char *compared_in;
    Cause contents_escape;
};

typedef struct {
    Arena *arena;
    const char *name; // of the function
    Area *foreign;
    Areas locals;
    Areas outers; // first the arguments, and each of the rest after its holder
    bool has_changed;
    int64_t steps_left; // once this is negative, the facts are incomplete
} Memory;

Area *memory_add_area(Memory *memory, AreaKind kind);

// The sum of the two, or ANYWHERE if either is that.
int64_t position_moved(int64_t position, int64_t distance);

void facts_add(Memory *memory, Facts *facts, Fact fact);
// Says that a value of this size may point into foreign memory.
void facts_add_foreign(Memory *memory, Facts *facts, int64_t size);
void facts_add_all(Memory *memory, Facts *to, const Facts *from, int64_t distance);
// Adds what lies in a range of bytes, with positions counted from the range's start.
void facts_add_range(Memory *memory, Facts *to, const Facts *from, int64_t start, int64_t size);

void memory_read(Memory *memory, Facts *to, const Facts *address, int64_t size);
void memory_write(Memory *memory, const Facts *address, const Facts *value, const char *writer);
void memory_copy(Memory *memory, const Facts *to, const Facts *from, int64_t size, Facts *transit);
// Adds a value to what callers get to see, such as the function's result.
void memory_hand_out(Memory *memory, Facts *to, const Facts *value, int64_t distance);
void memory_compare(Memory *memory, const Facts *left, const Facts *right, const char *place);

// These three act on the targets of the pointers.
void memory_observe(Memory *memory, const Facts *pointers, Cause cause);
void memory_escape(Memory *memory, const Facts *pointers, Cause cause);
void memory_escape_contents(Memory *memory, const Facts *pointers, Cause cause);

// Lets escape what the escaped locals now hold.
void memory_spread_escapes(Memory *memory);
