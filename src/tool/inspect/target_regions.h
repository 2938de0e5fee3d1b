// The kernels that flang has made of target regions, for `fatweld inspect --kernels`.
#pragma once

#include "inspect/sections.h"

// Adds a JSON object to the list for each one in this cubin.
bool target_regions_read(Inspection *inspection, const Container *container, const Code *code,
                         Bytes cubin, json_t *list);
void target_regions_write(Inspection *inspection, const json_t *list);
