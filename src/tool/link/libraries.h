// What the device code of the link's shared libraries calls and offers (typeinfo/device_calls.h).
#pragma once

#include "link/inputs.h"
#include "weld/weld.h"

bool libraries_read_calls(Arena *arena, const Units *libraries, DeviceCallsList *calls, Diag *diag);
// Warns of the calls from their kernels that cannot reach this file's procedures.
bool libraries_check_calls(const Weld *weld, const Units *libraries, const Units *taken,
                           const OffloadImages *own_images);
