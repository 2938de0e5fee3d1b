// `fatweld compile`: runs a compiler, with the device stage in place of its device back end.
#pragma once

#include "device/options.h"

// Sets the compiler's exit status. A command with no device code for fatweld does not return:
// the compiler takes over the process.
bool compile_run(const Strings *command, const DeviceOptions *options, int *status, Diag *diag);
