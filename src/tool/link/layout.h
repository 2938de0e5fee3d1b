// What only some linkers can be told about the layout.
#pragma once

#include "link/linker.h"

bool layout_can_gather_type_info(Linker *linker);
bool layout_gathers_section(const char *name); // as ldscripts/type-info.ld does
void layout_gather_type_info(Arena *arena, LinkerRun *run);
// How the user's own layout would go wrong if inputs gave way to copies, or null.
const char *layout_obstacle(Arena *arena, const Inputs *inputs, const Units *taken);
void layout_place_large_device_code(Linker *linker);
