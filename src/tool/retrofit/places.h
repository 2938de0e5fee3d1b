// What the names in a plan stand for. In a link they are symbols, and the linker resolves them.
#pragma once

#include "retrofit/edit.h"
#include "typeinfo/linked_types.h"
#include "typeinfo/table.h"

// Starts as {edit, types}.
typedef struct {
    const Edit *edit;
    const LinkedTypes *types;
    Map addresses; // by name
    bool types_are_interposable;
} Places;

const char *places_new_name(Places *places);
void places_define(Places *places, const char *name, uint64_t address);
// Lists the sections that hold type info first in the plan, so that each is registered whole.
void places_plan_type_info(Places *places, Plan *plan);
void places_set_pointers(const Places *places, uint64_t address, const TableLayout *layout);
