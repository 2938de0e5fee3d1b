// The one rule for which of a container's entries an NVIDIA GPU takes.
//
// The answer differs between driver releases, and NVIDIA's manual and its linker order the entries
// differently. So the rule gives every entry that might be taken, and says where that matters.
#pragma once

#include "container/oldest_driver.h"
#include "format/gpus.h"

// One GPU under a run of drivers that all choose alike.
typedef struct {
    unsigned sm; // as those drivers name it
    CudaVersion first_driver, last_driver;
    const DriverRelease *release;
    // A guess about GPUs that gpus.c lacks. Each driver gets a loader for either answer.
    bool strangers_are_tegra;
} Loader;

typedef VEC(Loader) Loaders;

// The loaders of every driver that supports the GPU, from oldest_driver on. With 0, all drivers
// count. There is at least one loader.
Loaders loaders_from(Arena *arena, unsigned sm, CudaVersion oldest_driver);
// The loaders of one driver, or of the nearest that supports the GPU.
Loaders loaders_of(Arena *arena, unsigned sm, CudaVersion driver);

bool loader_runs(const Loader *loader, const Code *code);
bool loader_finds_code(const Loader *loader, const Container *container);

typedef struct {
    Codes codes;        // each would run; the first is the newest driver's choice, by the manual
    Codes best_ptx;     // what to compile for the GPU, whether or not a cubin is preferred
    bool may_find_none; // though there are candidates, some driver takes none of them
    const Code *misfit; // some driver may take this before them, and then fail; or null
} Candidates;

Candidates candidates_find(Arena *arena, const Container *container, const Loaders *loaders);
bool candidates_contain(const Candidates *candidates, const Code *code);
size_t candidates_count_cubins(const Candidates *candidates);
// Whether every driver takes a cubin.
bool candidates_are_native(const Candidates *candidates);

// False for other vendors' code, LTO IR, Tile IR and unknown kinds, of which the rule knows
// nothing.
bool code_follows_gpu_rule(const Code *code);
