// Warns of host code that uses its own copy of a variable that the plan makes managed.
#pragma once

#include "link/inputs.h"
#include "typeinfo/plan.h"

bool stale_copies_report(const Plan *plan, const Inputs *inputs, Diag *diag);
