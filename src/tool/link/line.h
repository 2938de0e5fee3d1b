// A linker's command line, read just far enough to find its inputs and its outputs.
#pragma once

#include "device/options.h"
#include "devlink/wrapper_options.h"
#include "elf/machine.h"

typedef enum {
    INPUT_PATH,
    INPUT_LIBRARY,       // -l
    INPUT_SCRIPT_OPTION, // -T
} InputKind;

// An input, and the one or two arguments that name it.
typedef struct {
    const char *name;
    InputKind kind;
    size_t first_arg, arg_count;
    bool is_static; // so -l finds only archives
    bool is_lazy;   // between --start-lib and --end-lib, so taken only if needed
} LineInput;

typedef struct {
    Strings args; // with response files expanded, and without fatweld's own options
    bool had_response_file, had_own_options;
    VEC(LineInput) inputs;
    Strings folders; // of -L, each of which applies to every -l
    const char *sysroot;
    bool ignores_built_in_folders;

    const char *output;
    Strings reports;             // maps and the like, which name the inputs
    const char *dependency_file; // or null
    const Machine *machine;      // null unless -m names one that fatweld knows
    bool has_own_layout;         // from a script
    bool is_shared, is_pie, is_relocatable;
    Strings wrapped; // by the user's own --wrap
    DeviceOptions options;
    WrapperOptions wrapper;
    bool is_wrong_usage; // set when reading fails because of one of fatweld's options
} LinkLine;

bool link_line_read(Arena *arena, const Strings *args, LinkLine *line, Diag *diag);

// Puts the sysroot in place of a leading = or $SYSROOT.
const char *link_line_in_sysroot(Arena *arena, const LinkLine *line, const char *path);

// Whether the argument makes the linker leave symbols out of its output.
bool link_line_strips(const char *arg);
