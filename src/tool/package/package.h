// `fatweld package`: makes a library ready to ship.
#pragma once

#include "base/map.h"
#include "base/report.h"
#include "container/gpu_list.h"
#include "container/oldest_driver.h"
#include "device/options.h"
#include "typeinfo/stored_table.h"

typedef struct {
    const char *input;  // a file, a wheel or a folder
    const char *output; // null: in place
    GpuList gpus;       // none: keep every entry
    CudaVersion driver; // 0: whichever the code needs anyway
    bool has_codec;
    Codec codec;
    bool keeps_ptx, is_smallest, drops_relocatable, strips;
    bool is_dry_run;
    DeviceOptions options;
    GpuList added_gpus; // these get cubins, but cause nothing to be dropped
} PackageRequest;

// Fails for options that contradict each other, or name no real GPU. It comes before package_run.
bool package_check_request(const PackageRequest *request, Diag *diag);

// In a folder or a wheel, a file that is refused is a finding, and the others are still packaged.
bool package_run(Arena *arena, const PackageRequest *request, Report *report, Diag *diag);

// The fatbins that packaging can rewrite, as the keys of a map. `fatweld check` asks this and the
// next, so that it advises packaging only where that would work.
Map package_find_editable(Arena *arena, const Catalog *catalog, const StoredTable *table);
// Why packaging would not compile this code, and what to do instead; or null.
const char *package_why_not_compiled(const StoredTable *table, const Container *container,
                                     const Code *code);
