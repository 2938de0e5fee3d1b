// The driver's last step, where it links.
#pragma once

#include "base/process.h"

bool link_step_is(const Strings *step);

// The command to run for it. If its linker is fatweld, or `must_weld` is set, that is ld.fatweld,
// which also takes the place of clang's device link and runs whichever linker was asked for.
Command link_step_command(Arena *arena, const Strings *step, bool must_weld);
