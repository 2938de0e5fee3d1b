// A statement that a kernel has sent, and its replay by the host's Fortran runtime.
// abi/channel.h tells how it gets here.
#pragma once

#include "abi/channel.h"

#include <stdbool.h>

typedef struct {
    PartHead head;
    char *bytes; // followed by a null
    size_t size, room;
} Part;

struct Statement {
    Part *parts;
    size_t count, room;
    char *records; // of the character variable that it writes to, side by side
    int status;    // for IOSTAT=, once it is replayed
};

#define each_part(part, statement)                                                                 \
    for (Part *part = (statement)->parts; part < (statement)->parts + (statement)->count; part++)

// A device makes up a low identity for what the host lacks.
static inline bool is_host_address(const void *identity) {
    return (uintptr_t)identity >= 0x100000;
}

#pragma GCC visibility push(hidden)

// statement.c. Running out of memory ends the run.
void *fatweld_rt_reallocate(void *memory, size_t size);
Statement *fatweld_rt_statement_new(void);
void fatweld_rt_statement_add(Statement *statement, const PartHead *head, const char *bytes,
                              size_t size);
void fatweld_rt_statement_free(Statement *statement);
// The file, or null.
const char *fatweld_rt_statement_place(const Statement *statement, int *line);

// output.c. Beginning may wait for the unit. Finishing leaves the new contents of character
// variables in their parts.
void *fatweld_rt_begin_output(Statement *statement);
void fatweld_rt_finish_output(Statement *statement, void *io);

// stop.c
bool fatweld_rt_ends_run(const Statement *statement);
_Noreturn void fatweld_rt_end_run(Statement *statement);
__attribute__((format(printf, 2, 3))) _Noreturn void fatweld_rt_fail(const Statement *statement,
                                                                     const char *format, ...);

#pragma GCC visibility pop
