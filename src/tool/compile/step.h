// One command of the compiler driver's, as its words.
#pragma once

#include "base/text.h"

// "" if the option is not there.
const char *step_value(const Strings *step, const char *option);
const char *step_joined_value(const Strings *step, const char *option); // which ends with =
Strings step_values(Arena *arena, const Strings *step, const char *option);
const char *step_output(const Strings *step);
const char *step_input(const Strings *step);

// Of a device's front end; "" for any other step.
const char *step_host_bitcode(const Strings *step);

bool step_is_for_device(const Strings *step);
bool step_reads_source(const Strings *step);
bool step_makes_code(const Strings *step); // LLVM's or a machine's
bool step_is_optimised(const Strings *step);
bool step_is_for_gpu(const Strings *step);
// "nvptx64", "x86_64" or "aarch64"; null for a target that fatweld does not know.
const char *step_machine(const Strings *step);

// These return a changed copy. An action is a word such as -emit-obj.
Strings step_with_output(Arena *arena, const Strings *step, const char *action, const char *path);
Strings step_with_value(Arena *arena, const Strings *step, const char *option, const char *value);
// Without each option that starts so, and that many words after it.
Strings step_without(Arena *arena, const Strings *step, const char *option, size_t value_count);
Strings step_with_input(Arena *arena, const Strings *step, const char *language, const char *path);

// Those that may have its program's LLVM.
Strings step_toolchain_folders(Arena *arena, const Strings *step);
