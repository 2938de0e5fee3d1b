// Findings that are already known, from an earlier `check --json`.
#pragma once

#include "check/checked_file.h"

// Starts as {0}, which accepts nothing.
typedef struct {
    Map counts; // for each key, how many more findings it may excuse
} Baseline;

bool baseline_read(Arena *arena, const char *path, Baseline *baseline, Diag *diag);
// Takes the known findings out of the file's.
void baseline_apply(const Baseline *baseline, CheckedFile *file);
