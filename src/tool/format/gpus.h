// What fatweld knows of each NVIDIA GPU, and of each driver release that changed which code a GPU
// takes. A new GPU or release is one more row in gpus.c; container/candidates.c applies the rows.
//
// Drivers are named by the CUDA version that they support: 1202 is 12.2.
#pragma once

#include "base/vec.h"

#include <stdbool.h>

typedef struct {
    unsigned sm;
    unsigned first_driver, last_driver; // that know it by this name; the last is 0 if all still do
    unsigned oldest_ptx;                // as 10 * major + minor
    bool is_tegra;                      // it shares no cubins with its numerical neighbours
    bool has_llvm_target;
    unsigned renamed_to; // what drivers after the last call it, or 0
} Gpu;

// How one driver release chooses among entries. NVIDIA publishes none of this, so each row records
// what that release's nvlink does.
typedef struct {
    unsigned first_driver;
    unsigned forgotten[2];     // older targets whose entries it passes over
    unsigned unlinkable_cubin; // nvlink passes over it, though NVIDIA promises that it runs
    unsigned joined[2];        // Tegra parts that share cubins with their neighbours after all
    bool knows_old_names;      // a renamed GPU takes what was built under its old name
    bool tries_any_ptx;        // even an `a` or `f` kind for another GPU, which then fails
} DriverRelease;

typedef VEC(const Gpu) GpuTable;
typedef VEC(const DriverRelease) DriverReleases;

// Both are in ascending order.
extern const GpuTable known_gpus;
extern const DriverReleases driver_releases;

// Null if there is no such GPU.
const Gpu *gpu_find(unsigned sm);
// Whether the driver knows the GPU by that name. True for one that fatweld does not know.
bool gpu_has_driver(unsigned sm, unsigned driver);

const DriverRelease *driver_release_of(unsigned driver);
