// Reaching an OpenMP device's memory, for openmp.c and procedures.c.
#pragma once

#include "runtime/runtime.h"

#include <stdlib.h>

// A static program cannot use libomptarget, so it need not have these.
#pragma weak realloc
#pragma weak bsearch

#pragma GCC visibility push(hidden)

// The device's global that an offload entry ties to the cell. Null if there is none.
void *fatweld_rt_on_device(const TableCell *cell, int device);
// The memory lasts until this file is unloaded, since a kernel may be reading it at any time.
void *fatweld_rt_allocate_on(int device, size_t size);
// False if the destination is null.
bool fatweld_rt_copy_to(void *to, const void *from, size_t size, int device);
bool fatweld_rt_copy_from(void *to, const void *from, size_t size, int device);

bool fatweld_rt_fill_procedures(int device);

#pragma GCC visibility pop
