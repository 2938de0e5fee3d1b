// Finds the device code in a file that a user names.
#pragma once

#include "device/stage.h"
#include "format/offload.h"

// Of a unit's bitcode for several GPUs, the one for the target or else the newest that compiles
// for it. With target {0}, the oldest. Null if there is none.
const OffloadImage *device_choose_bitcode(const OffloadImages *images, Arch target);

bool device_read_unit(Arena *arena, const char *path, Arch target, DeviceUnit *unit, Diag *diag);
