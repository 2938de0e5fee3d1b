// Keeps the table of a file that fatweld has been through pointing at its device code.
#pragma once

#include "container/repack.h"
#include "typeinfo/stored_table.h"

// Null unless the runtime writes to this code.
const StoredImage *patches_find(const StoredTable *table, const Container *container,
                                const Code *code);
// The table's words that point into device code, sorted.
Addresses patches_words(Arena *arena, const StoredTable *table);
// After repack_apply. The record of a patched code that is gone is emptied.
void patches_follow(const StoredTable *table, const Packed *packed, bool is_rewritten,
                    Editor *editor);
