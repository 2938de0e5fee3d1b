// The GPUs that one file is being packaged for, and what follows from them for all its containers.
#pragma once

#include "container/candidates.h"
#include "package/package.h"

typedef struct {
    Arch arch;
    Loaders loaders;
    bool is_added; // by --add-gpu
} NamedGpu;

typedef VEC(NamedGpu) NamedGpus;

typedef struct {
    const PackageRequest *request;
    const Catalog *catalog;
    const Catalog *whole; // the same, with the containers among its ordinary data
    NamedGpus gpus;
    Archs with_ptx;
    bool drops_unneeded;  // --gpu was given, and is not `all`
    NamedGpus bystanders; // with `all-major`, every GPU: each must be left some code, if it had any
    Codec codec;

    // With --drop-relocatable, in a file that has had its device link: the GPUs that have no linked
    // cubin, and so may have the driver link the relocatable code.
    bool drops_relocatable;
    NamedGpus linking_gpus;
} Selection;

Selection selection_new(Arena *arena, const PackageRequest *request, const Catalog *catalog,
                        const Catalog *whole);

// Whether packaging rewrites containers of this format, in this place.
bool selection_covers(const Catalog *catalog, const Container *container);
// Whether --drop-relocatable applies to this container.
bool selection_empties(const Selection *selection, const Container *container);
