// The cures for findings about GPUs and drivers. `fatweld package` is advised only where it can do
// the job, and only in forms that drop nothing.
#pragma once

#include "check/checked_file.h"
#include "container/candidates.h"

// A container that is being held against GPUs.
typedef struct {
    CheckedFile *file;
    const Container *container;
    CudaVersion driver; // or 0
} Subject;

const char *advice_for_doubt(const Subject *subject, const Candidates *candidates, Arch gpu);
const char *advice_for_new_code(const Subject *subject, const Candidates *candidates,
                                const Code *code, Arch gpu);
const char *advice_for_new_codec(const Subject *subject, const Code *code);
