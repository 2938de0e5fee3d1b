// The options of clang-linker-wrapper, whose work the device link does.
#pragma once

#include "base/text.h"

typedef struct {
    bool stands_in;      // it does not run, so stock objects' device code is ours to link too
    Strings linker_args; // from -Xoffload-linker, each as ARG or TRIPLE=ARG
    Strings llvm_options;
    bool saves_temps;
    const char *cuda_path; // or null
} WrapperOptions;

// Returns the linker's own arguments. The launcher gives us the wrapper's whole command line. If
// the wrapper ran us instead, its options are read from its process.
Strings wrapper_options_take(Arena *arena, const Strings *args, WrapperOptions *options);
void wrapper_options_of_parent(Arena *arena, WrapperOptions *options);

// The arguments for one target.
Strings wrapper_linker_args(Arena *arena, const WrapperOptions *options, const char *triple);
