// How the library reports: a failing function records why and returns false, callers add where,
// and only the command line prints.
#pragma once

#include "base/arena.h"

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    DIAG_NOTE,
    DIAG_WARNING,
    DIAG_RELAYED,        // a child program's own words, to be shown as they are
    DIAG_RELAYED_OUTPUT, // the same, from its standard output
} DiagLevel;

typedef struct Diag Diag;
struct Diag {
    Arena *arena;      // holds the messages
    const char *error; // null until something fails
    void (*listener)(Diag *diag, DiagLevel level, const char *message);
    void (*on_progress)(Diag *diag, const char *what, double fraction); // or null
    void *listener_data;
    bool (*is_cancelled)(void *cancel_data); // or null; called on any of the job's threads
    void *cancel_data;
};

// Records the cause. Its value is false, for `return fail(...)`.
#define fail(diag, ...) (diag_set_error(diag, __VA_ARGS__), false)
// Puts a place in front of the recorded cause.
#define fail_in(diag, place) fail(diag, "%s: %s", place, (diag)->error)

#define warn(diag, ...) diag_report(diag, DIAG_WARNING, __VA_ARGS__)
#define note(diag, ...) diag_report(diag, DIAG_NOTE, __VA_ARGS__)

__attribute__((format(printf, 2, 3))) void diag_set_error(Diag *diag, const char *format, ...);
__attribute__((format(printf, 3, 4))) void diag_report(Diag *diag, DiagLevel level,
                                                       const char *format, ...);

void diag_progress(Diag *diag, const char *what, uint64_t done, uint64_t total);
