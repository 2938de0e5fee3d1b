// How a linked file refers to its fatbins: through a small wrapper for each, which cudart is given.
// This is the fatbin format's half of repack.h.
#pragma once

#include "container/repack.h"

void fatbin_wrappers_survey(Arena *arena, Repack *repack, const Addresses *understood);

// Points each wrapper at its container's new place. A container is anchored if something besides a
// wrapper refers to it. Anchored containers keep their places, and those before the first of them
// close up towards it. If that is not possible, or an anchored container has changed, the old
// section stays in the file as well.
void fatbin_wrappers_repoint(Arena *arena, Repack *repack, Editor *editor);

// The words of wrappers that point into the section.
Addresses fatbin_wrappers_find(Arena *arena, const Linked *file, const ElfSection *section);

// Whether the container is the result of a device link, rather than one of its inputs.
bool fatbin_is_from_device_link(const Catalog *catalog, const Container *container);
