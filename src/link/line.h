// A linker's command line, read just far enough to find its inputs and its output.
#pragma once

#include "device/options.h"
#include "elf/machine.h"

// An input file, and the one or two arguments that name it.
typedef struct {
    const char *path;
    size_t first_arg, arg_count;
    bool is_lazy; // between --start-lib and --end-lib, so taken only if needed
} LineInput;

typedef struct {
    Strings args; // with response files expanded, and without fatweld's own options
    bool had_response_file, had_own_options;
    VEC(LineInput) inputs;
    const char *output;
    const Machine *machine; // null unless -m names one that fatweld knows
    bool is_shared, is_relocatable;
    Strings wrapped; // by the user's own --wrap
    DeviceOptions options;
    bool is_wrong_usage; // set when reading fails because of one of fatweld's options
} LinkLine;

// Leaves out inputs that cannot be found, for the real linker to report.
bool link_line_read(Arena *arena, const Strings *args, LinkLine *line, Diag *diag);
