// The thread that carries out what kernels on GPUs send.
#pragma once

#include "abi/channel.h"

#include <stdatomic.h>

#pragma GCC visibility push(hidden)

// The launches under way from a thread that has no fellows in OpenMP.
extern atomic_int fatweld_rt_lone_launches;

// Clears a ring of CHANNEL_SLOTS slots, and serves it from now on.
void fatweld_rt_serve(Slot *slots);
// For every ring. No kernel may be running.
void fatweld_rt_stop_serving(void);

#pragma GCC visibility pop
