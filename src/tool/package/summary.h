// What the user is told of one packaged file: its line, its JSON, and notes on what was left alone.
#pragma once

#include "package/file.h"
#include "package/slim.h"

typedef struct {
    Tally tally;
    const char *declined; // why it is left as it is, or null
    const char *sharing;  // what a retrofit has made it do, or null
    CudaVersion raised_driver;
    uint64_t stripped_size;
} Summary;

// The input must have its loose containers.
void summary_write(Arena *arena, const Catalog *input, const FileJob *job,
                   const FileOutcome *outcome, const Summary *summary, Report *report, Diag *diag);
