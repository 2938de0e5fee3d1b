// The launcher's bitcode in shared libraries, which programs' device links take (abi/kept_code.h).
#pragma once

#include "base/map.h"
#include "format/offload.h"
#include "link/additions.h"

// For the library that is being linked.
void kept_code_add(const OffloadImages *codes, Additions *additions);

// For a program: adds to a map from each unit's digest to its library's name.
void kept_code_index(Arena *arena, const Unit *library, const OffloadImages *codes, Map *index);
// Fills in the KeptUnits at this offset in the list of images.
void kept_code_list(TableLayout *list, uint64_t at, const Strings *digests, const Map *index);
