// The host link's side of OpenMP's device link (devlink/devlink.h).
#pragma once

#include "base/map.h"
#include "devlink/devlink.h"
#include "link/additions.h"
#include "link/linker.h"
#include "weld/weld.h"

typedef struct {
    DevlinkImages images;
    OffloadImages kept; // the launcher's bitcode, if the output is a shared library
    Map libraries;      // their names, by the digests of their units
    Unit *replaced;     // what clang's device link made of the stock objects, before ours took them
} OpenmpLink;

// openmp_link.c. Makes images if the launcher's objects have kernels, or if we stand in for clang's
// device link. Takes `replaced` out of the list.
bool openmp_link_run(Linker *linker, Units *taken, OpenmpLink *result);
bool openmp_link_is_whole(const OpenmpLink *link);

// openmp_images.c. Adds the images, what registers them, and what the runtime needs to fill them.
bool openmp_link_add(const OpenmpLink *link, const Units *taken, Weld *weld, Additions *additions);
