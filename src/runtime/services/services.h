// What the host does for running kernels: see abi/channel.h.
#pragma once

#include "abi/channel.h"

#include <stdbool.h>

#pragma GCC visibility push(hidden)

// Once for each image on each device, before its first launch there, and in one thread at a time.
HostServices fatweld_rt_start_services(const ImageNeeds *needs, int device);

// Around each launch. The second is wanted only if the first returns true.
bool fatweld_rt_launch_begins(void);
void fatweld_rt_launch_returns(void);

#pragma GCC visibility pop
