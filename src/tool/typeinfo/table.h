// Lays a plan out as a constructor table (table_format.h): bytes, and the pointers to fill in.
#pragma once

#include "typeinfo/plan.h"

typedef enum {
    POINTER_INTO_TABLE,
    POINTER_TO_OWN,      // a hidden symbol of this file
    POINTER_TO_BOUND,    // a section's start or end, which the linker defines
    POINTER_TO_OPTIONAL, // weak, so that it pulls no member out of an archive
    POINTER_TO_REQUIRED,
} PointerKind;

typedef struct {
    uint64_t offset;
    PointerKind kind;
    const char *symbol;
    uint64_t addend;
} TablePointer;

typedef struct {
    Buffer bytes;
    VEC(TablePointer) pointers;
} TableLayout;

// Appends the note, and returns the offset of its distance to the table, which is still to be set.
size_t table_add_note(Buffer *notes);

// The entries are for section llvm_offload_entries, and may be empty.
void table_lay_out(Arena *arena, const Plan *plan, TableLayout *table, TableLayout *entries);
