// The steps that a compiler driver would run, as it lists them under -###.
#pragma once

#include "base/scratch.h"
#include "base/text.h"

typedef struct {
    VEC(Strings) commands; // none if the driver refused, or does not know -###
    const char *messages;  // the driver's own warnings, and under -v its banner
    Bytes banner;          // the line that gives its version
} DriverJobs;

// The files that pass between the steps are named inside the scratch folder.
bool driver_jobs_list(Arena *arena, Scratch *scratch, const Strings *command, DriverJobs *jobs,
                      Diag *diag);
