// Writes the parts of LinkedImages (abi/device_link.h). Each offset is from the start of that list.
#pragma once

#include "typeinfo/table.h"

void image_list_point(TableLayout *list, uint64_t at, PointerKind kind, const char *symbol,
                      uint64_t addend);
// These append something, and aim the pointer or the TABLE_ARRAY at that offset at it. The first
// two return the offset of the new, zeroed items.
uint64_t image_list_add_items(TableLayout *list, uint64_t at, size_t size);
uint64_t image_list_add_array(TableLayout *list, uint64_t at, uint64_t count, size_t item_size);
void image_list_add_string(TableLayout *list, uint64_t at, const char *text);
