#pragma once

#include "base/text.h"

// Whether the driver supplies this function to device code when it loads the code.
static inline bool driver_provides(const char *name) {
    static const char *const functions[] = {"vprintf", "malloc", "free", "__assertfail"};
    return text_is_one_of(name, functions) || text_starts_with(name, "__cuda_syscall");
}
