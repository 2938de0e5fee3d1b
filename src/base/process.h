// Child programs. They get an argument vector, never a shell line.
#pragma once

#include "base/diag.h"
#include "base/text.h"

#include <signal.h>

typedef struct {
    Strings args;            // the first is the program, looked up on PATH if it has no slash
    const char *stdout_path; // null: inherited
    const char *stderr_path; // null: inherited; may equal stdout_path
    const char *setting;     // NAME=VALUE, to add to its environment; or null
} Command;

// As in a shell, a child that signal N ended has status SIGNAL_STATUS + N.
enum {
    SIGNAL_STATUS = 128,
};

// Runs the command to its end. Fails only if it cannot be started.
// A signal that would end us goes to the child first.
bool process_run(const Command *command, int *status, Diag *diag);

// The same for several, in order, with as many at once as base/jobserver.h allows.
bool process_run_all(const Command *commands, size_t count, int *statuses, Diag *diag);

// Replaces this process. Returns only on failure.
bool process_exec(const Strings *args, Diag *diag);

// The first executable of that name in the folders, other than fatweld itself; or null.
const char *process_find(Arena *arena, const char *name, const Strings *folders);
Strings process_path_folders(Arena *arena);

bool process_is_own_program(const char *path);

// A path inside fatweld's own tree, wherever that has been moved.
const char *process_own_file(Arena *arena, const char *relative_path);

sigset_t process_ending_signals(void);
