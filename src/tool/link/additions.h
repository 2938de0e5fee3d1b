// What one attempt at a link adds to the user's inputs.
#pragma once

#include "link/inputs.h"
#include "typeinfo/table.h"

typedef struct {
    Arena *arena;
    Object *table_object;   // goes first on the line: the table, and any fatbin that we build
    Object *closing_object; // goes last: what must follow all the user's sections
    Strings runtime_files;
    unsigned symbols_made;
} Additions;

Additions additions_new(Arena *arena, const Machine *machine);

// Gives a place in a unit a symbol, by which the table can point there.
const char *additions_name_place(Additions *additions, Unit *unit, const ElfSection *section,
                                 uint64_t offset);

typedef struct {
    const char *container_symbol, *wrapper_symbol;
} AddedFatbin;

AddedFatbin additions_add_fatbin(Additions *additions, Bytes fatbin);

// Names the start of a section, within the output.
uint32_t additions_define(Object *object, const char *name, size_t section);
void additions_add_constructor(Object *object, const char *function, const char *section_name);
// Adds data that holds pointers, and returns the number of its symbol.
uint32_t additions_add_layout(Additions *additions, const char *symbol, const TableLayout *layout);
void additions_add_entries(Additions *additions, const TableLayout *entries);

// Writes the plan as the table, with its note and its constructors.
void additions_add_table(Additions *additions, const Plan *plan, bool has_openmp_image);
// After the link: writes the note's own address into it.
bool additions_complete_note(const char *path, Diag *diag);
