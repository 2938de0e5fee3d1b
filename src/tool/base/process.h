// Child programs. They get an argument vector, never a shell line.
#pragma once

#include "base/diag.h"
#include "base/text.h"

typedef struct {
    Strings args;            // the first is the program, looked up on PATH if it has no slash
    const char *stdin_path;  // null: inherited
    const char *stdout_path; // null: inherited
    const char *stderr_path; // null: inherited; may equal stdout_path
    const char *setting;     // NAME=VALUE, to add to its environment; or null
    const char *purpose;     // for base/timing.h; null: the program's name
} Command;

// As in a shell, a child that signal N ended has status SIGNAL_STATUS + N.
enum {
    SIGNAL_STATUS = 128,
};

// The signal that such a status stands for, or 0. ptxas's status for any error, 255, is none.
int process_signal(int status);

// Runs the command to its end. Fails if it cannot be run, or if the job is cancelled; the child
// then gets a signal, and is waited for. A status other than 0 is not a failure.
bool process_run(const Command *command, int *status, Diag *diag);

// Runs several commands in the same way. They start in order, with as many at once as
// base/jobserver.h allows.
bool process_run_all(const Command *commands, size_t count, int *statuses, Diag *diag);

// What the fatweld command does when it is started under this name. See process.c.
#define PROCESS_RELAY_NAME "fatweld-relay"
bool process_relay(const Strings *args, Diag *diag);

// Replaces this process. Returns only on failure.
bool process_exec(const Strings *args, Diag *diag);

// The first executable of that name in the folders, other than fatweld itself; or null.
const char *process_find(Arena *arena, const char *name, const Strings *folders);
Strings process_path_folders(Arena *arena);

// Whether the path leads to fatweld or ld.fatweld of this tree.
bool process_is_own_program(const char *path);

// A path inside fatweld's own tree, wherever that has been moved.
const char *process_own_file(Arena *arena, const char *relative_path);
