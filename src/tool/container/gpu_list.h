// The GPUs that a user names, in any of the ways that build systems and people write them.
#pragma once

#include "container/container.h"

// Starts as {0}.
typedef struct {
    Archs nvidia;      // with no suffix: sm_90a and sm_90 are one card
    Archs with_ptx;    // those of them whose form means PTX too, as CMake's 90 does
    Archs needing_ptx; // those whose form says so, as 9.0+PTX does; with any suffix
    Strings amd;       // such as gfx90a or gfx90a:xnack-
    // CMake's words, whose GPUs depend on the toolkit that built a file.
    bool has_all, has_all_major;
} GpuList;

bool gpu_list_parse(Arena *arena, const char *text, GpuList *list, Diag *diag);
bool gpu_list_names_nvidia(const GpuList *list);

// The list with CMake's words replaced by the GPUs that these containers were built for.
GpuList gpu_list_for(Arena *arena, const GpuList *list, const Containers *containers);
