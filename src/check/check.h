// `fatweld check`: what would go wrong at run time, found without running anything.
#pragma once

#include "base/diag.h"
#include "base/report.h"

typedef struct {
    Strings files;
} CheckRequest;

// Findings are no failure: they are counted in the report.
bool check_run(Arena *arena, const CheckRequest *request, Report *report, Diag *diag);
