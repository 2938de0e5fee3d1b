// One command of the compiler driver's, as its words.
#pragma once

#include "base/text.h"

// "" if the option is not there.
const char *step_value(const Strings *step, const char *option);
const char *step_input(const Strings *step);

// Of a device's front end; "" for any other step.
const char *step_host_bitcode(const Strings *step);

bool step_is_for_device(const Strings *step);
bool step_reads_source(const Strings *step);
bool step_makes_code(const Strings *step); // LLVM's or a machine's
bool step_is_optimised(const Strings *step);
// "nvptx64", "x86_64" or "aarch64"; null for a target that fatweld does not know.
const char *step_machine(const Strings *step);

// These return a changed copy. An action is a word such as -emit-obj.
Strings step_with_output(Arena *arena, const Strings *step, const char *action, const char *path);
Strings step_with_input(Arena *arena, const Strings *step, const char *language, const char *path);
