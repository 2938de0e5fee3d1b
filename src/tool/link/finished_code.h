// The finished device code in a link's objects, which someone else built and registers.
#pragma once

#include "link/additions.h"
#include "weld/weld.h"

// In offload_images.c.
bool offload_images_plan(Weld *weld, Additions *additions, const Units *taken);

// In fatbins.c. `wrapped` has the functions of the user's own --wrap options.
bool fatbins_plan(Weld *weld, Additions *additions, const Units *taken, const Strings *wrapped);
