// The linker wrapper. link.c gives the order of its steps; each step has a file.
#pragma once

#include "base/diag.h"
#include "base/text.h"

// The flavour is bfd, gold, lld, mold, a path, or null for FATWELD_LD's choice.
// Sets the exit status, also when it fails. A link that needs nothing from fatweld does not return:
// the real linker takes over the process.
bool link_run(const char *flavour, const Strings *args, int *status, Diag *diag);
