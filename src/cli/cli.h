// The command line: arguments in, messages and an exit status out.
#pragma once

#include "base/diag.h"
#include "base/map.h"
#include "base/text.h"

enum {
    EXIT_DONE = 0,
    EXIT_REFUSED = 1,
    EXIT_WRONG_USAGE = 2,
};

// print.c. The listener's data is a Map of the messages so far.
void print_diagnostic(Diag *diag, DiagLevel level, const char *message);
// Prints the recorded error, and returns the status.
int print_error(const Diag *diag, int status);
// Prints to standard output, and returns the exit status.
int print_text(const char *text);

// Each takes the arguments after its own name, and returns the exit status.
int compile_command(Arena *arena, const Strings *args, Diag *diag);
int device_command(Arena *arena, const Strings *args, Diag *diag);
