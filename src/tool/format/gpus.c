// The tables of GPUs and of driver releases. tests/witness.bats holds them against nvlink.
#include "format/gpus.h"

#define TEGRA .is_tegra = true
#define LLVM .has_llvm_target = true

static const Gpu gpus[] = {
    {20, 300, 901, .oldest_ptx = 20},
    {21, 302, 901, .oldest_ptx = 20},
    {30, 402, 1104, .oldest_ptx = 30},
    {32, 600, 605, .oldest_ptx = 40, TEGRA},
    {35, 500, 1104, .oldest_ptx = 31},
    {37, 605, 1104, .oldest_ptx = 41},
    {50, 600, 1300, .oldest_ptx = 40},
    {52, 605, 1300, .oldest_ptx = 41},
    {53, 700, 1209, .oldest_ptx = 42, TEGRA},
    {60, 800, 1300, .oldest_ptx = 50},
    {61, 800, 1300, .oldest_ptx = 50},
    {62, 800, 1209, .oldest_ptx = 50, TEGRA},
    {70, 900, 1300, .oldest_ptx = 60, LLVM},
    {72, 901, 1209, .oldest_ptx = 61, TEGRA, LLVM},
    {75, 1000, .oldest_ptx = 63, LLVM},
    {80, 1100, .oldest_ptx = 70, LLVM},
    {86, 1101, .oldest_ptx = 71, LLVM},
    {87, 1104, .oldest_ptx = 74, TEGRA, LLVM},
    {88, 1300, .oldest_ptx = 90, TEGRA, LLVM},
    {89, 1108, .oldest_ptx = 78, LLVM},
    {90, 1108, .oldest_ptx = 78, LLVM},
    {100, 1208, .oldest_ptx = 86, LLVM},
    {101, 1208, 1209, .oldest_ptx = 86, TEGRA, LLVM, .renamed_to = 110},
    {103, 1209, .oldest_ptx = 88, LLVM},
    {107, 1304, .oldest_ptx = 94},
    {110, 1300, .oldest_ptx = 90, TEGRA, LLVM},
    {120, 1208, .oldest_ptx = 87, LLVM},
    {121, 1209, .oldest_ptx = 88, LLVM},
};

static const DriverRelease releases[] = {
    {0, .tries_any_ptx = true},
    {1300, .forgotten = {72, 101}, .unlinkable_cubin = 70},
    {1301, .forgotten = {72, 101}},
    {1302, .joined = {87, 88}, .knows_old_names = true},
};

const GpuTable known_gpus = {.items = gpus, .count = COUNT_OF(gpus)};
const DriverReleases driver_releases = {.items = releases, .count = COUNT_OF(releases)};

const Gpu *gpu_find(unsigned sm) {
    vec_each (gpu, &known_gpus)
        if (gpu->sm == sm)
            return gpu;
    return NULL;
}

bool gpu_has_driver(unsigned sm, unsigned driver) {
    const Gpu *gpu = gpu_find(sm);
    return !gpu ||
           (gpu->first_driver <= driver && (!gpu->last_driver || driver <= gpu->last_driver));
}

const DriverRelease *driver_release_of(unsigned driver) {
    const DriverRelease *release = vec_last(&driver_releases);
    while (release->first_driver > driver)
        release--;
    return release;
}
