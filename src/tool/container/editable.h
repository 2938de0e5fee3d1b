// The two formats whose code fatweld edits or adds to, for the steps that do so.
#pragma once

#include "container/format.h"
#include "format/fatbin.h"
#include "format/offload.h"

// Each is null for a container of another format.
Fatbin *container_fatbin(const Container *container);
const OffloadImages *container_images(const Container *container);

// Lists the codes again, for other images.
void container_set_images(Arena *arena, Container *container, OffloadImages images);
