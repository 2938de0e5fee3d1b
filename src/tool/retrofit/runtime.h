// The runtime that a retrofit copies into the file.
#pragma once

#include "retrofit/edit.h"
#include "typeinfo/table.h"

typedef struct {
    const Edit *edit;
    Linked image;
    uint64_t base; // what to add to its addresses
} Runtime;

bool runtime_open(const Edit *edit, Runtime *runtime);
uint64_t runtime_address(const Runtime *runtime, const char *symbol);
// Adds the runtime's sections with the table, and has the file's constructors call it.
bool runtime_inject(const Runtime *runtime, const TableLayout *table);
// Starts the read-only segment, so it comes after every writable section.
void runtime_add_note(const Runtime *runtime);
