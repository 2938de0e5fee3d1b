// The options of the device stage, which every command and the linker wrapper share.
#pragma once

#include "typeinfo/privacy.h"

typedef struct {
    const char *kernel;
    unsigned parameter; // counted from 1
} GridConstant;

// Starts as {0}.
typedef struct {
    Strings managed;
    VEC(GridConstant) grid_constants;
    bool no_infer_grid_constant, no_whole_objects;
    ShareMode share;
    Strings as_given; // each as NAME or NAME=VALUE, to pass on to the worker
} DeviceOptions;

bool device_option_takes_value(const char *name);

// The option is NAME or NAME=VALUE, without dashes.
bool device_option_set(Arena *arena, DeviceOptions *options, const char *option, Diag *diag);

// Takes one option, and any value after it, from a list of words. It may be spelt as for a command
// or as for the linker.
bool device_option_take(Arena *arena, DeviceOptions *options, const Strings *words, size_t *next,
                        Diag *diag);

// Takes all the options in a text, which is split into words as a response file is. The text may be
// null.
bool device_options_parse(Arena *arena, const char *text, DeviceOptions *options, Diag *diag);
// Takes the options in FATWELD_FLAGS.
bool device_options_from_environment(Arena *arena, DeviceOptions *options, Diag *diag);
