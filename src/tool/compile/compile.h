// `fatweld compile` and `fatweld-flang`: runs a compiler, and keeps its device code as bitcode.
#pragma once

#include "device/options.h"

typedef struct {
    Strings command;
    DeviceOptions options;
    bool must_weld; // a link goes through fatweld, whichever linker the command names
} CompileRequest;

// Sets the compiler's exit status. A command with nothing for fatweld to do does not return: the
// compiler takes over the process.
bool compile_run(const CompileRequest *request, int *status, Diag *diag);
