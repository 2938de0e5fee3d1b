// The functions that the PTX manual promises from every driver. ptxas knows of more, so where it is
// installed, it has the last word.
#pragma once

#include "base/text.h"

static inline bool driver_always_provides(const char *name) {
    static const char *const functions[] = {"vprintf", "malloc", "free", "__assertfail"};
    return text_is_one_of(name, functions) || text_starts_with(name, "__cuda_syscall");
}
