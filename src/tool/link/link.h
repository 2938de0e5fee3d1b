// The linker wrapper. link.c gives the order of its steps; each step has a file.
#pragma once

#include "base/diag.h"
#include "base/text.h"

// The flavour is bfd, gold, lld, mold, a path, or null for FATWELD_LD's choice.
// Sets the exit status, also when it fails. A link that needs nothing from fatweld does not return:
// the real linker takes over the process.
// The inputs are mapped into `until_exit`, which the caller need not free. Ending the process
// unmaps hundreds of files faster than unmapping each does.
bool link_run(Arena *until_exit, const char *flavour, const Strings *args, int *status, Diag *diag);
