// The host's type info: what there is, and its move into __nv_type_info.
#pragma once

#include "link/linker.h"
#include "typeinfo/host_types.h"

HostTypes type_section_find_host_types(Arena *arena, const Units *taken, const HostTypes *of_lto,
                                       const Units *libraries);
// Why the type info cannot all be moved, or null if it can.
const char *type_section_obstacle(Linker *linker, const Units *taken);
void type_section_arrange(Linker *linker, const Units *taken, LinkerRun *run);
// Reads the linked file. Sets obstacle if the section did not come out whole.
bool type_section_check(Arena *arena, const char *path, const char **obstacle, Diag *diag);
