// Finds the device code in a file that a user names.
#pragma once

#include "device/stage.h"

bool device_read_unit(Arena *arena, const char *path, Arch target, DeviceUnit *unit, Diag *diag);
