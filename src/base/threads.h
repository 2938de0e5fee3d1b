// Independent tasks on a few threads, as far as base/jobserver.h allows.
#pragma once

#include "base/diag.h"

// A task's diag is its thread's own, and passes on an error but no warnings.
typedef bool ThreadTask(const void *context, size_t index, Diag *diag);

// Runs the task for each index below count. None starts after one has failed, and the error is
// that of the lowest index, as it would be on one thread.
bool threads_run_all(ThreadTask *task, const void *context, size_t count, Diag *diag);
