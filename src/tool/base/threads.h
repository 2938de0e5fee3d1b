// Independent tasks on several threads, as far as base/jobserver.h allows.
#pragma once

#include "base/diag.h"

// Each thread has a Diag of its own. A task's notes and warnings are passed to the caller's at the
// end, in the order of the tasks.
typedef bool ThreadTask(const void *context, size_t index, Diag *diag);

enum {
    THREADS_FEW = 4,    // for work that waits on memory or a disk; each holds its own task's memory
    THREADS_ALL = 1024, // for work that only more cores make faster
};

typedef struct {
    ThreadTask *run;
    const void *context;
    size_t count;
    size_t most_threads;
    const char *subject; // under which to report progress; or null
} Tasks;

// Runs the task for each index below the count. None starts after one has failed, and the error is
// that of the lowest index, as it would be on one thread.
bool threads_run_all(const Tasks *tasks, Diag *diag);
