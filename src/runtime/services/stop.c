// Ends the run for a kernel, through the host's Fortran runtime, which closes the units, prints the
// message and chooses the status.
#include "abi/fortran.h"
#include "runtime/runtime.h"
#include "runtime/services/statement.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

_Noreturn void _FortranAStopStatement(int code, bool is_error, bool is_quiet);
_Noreturn void _FortranAStopStatementText(const char *text, size_t size, bool is_error,
                                          bool is_quiet);
_Noreturn void _FortranAExit(int status);
_Noreturn void _FortranAAbort(void);
_Noreturn void _FortranAReportFatalUserError(const char *format, const char *file, int line);

enum {
    MESSAGE_LIMIT = 4096,
};

// The kernel is still running. libomptarget's exit handler would wait for it, or unload its code,
// and so would any of the program's that calls CUDA.
static void skip_exit_handlers(int status, void *unused) {
    (void)unused;
    (void)fflush(NULL);
    _exit(status);
}

// Only the first thread to stop gets past this.
static void take_over_exit(void) {
    static pthread_mutex_t ending = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&ending);
    on_exit(skip_exit_handlers, NULL);
}

// Fortran's runtime takes the message for a format.
static _Noreturn void report_error(const Statement *statement, const char *message) {
    char format[2 * MESSAGE_LIMIT], *next = format;
    for (; *message; *next++ = *message++)
        if (*message == '%')
            *next++ = '%';
    *next = '\0';
    int line;
    const char *file = fatweld_rt_statement_place(statement, &line);
    _FortranAReportFatalUserError(format, file, line);
}

void fatweld_rt_fail(const Statement *statement, const char *format, ...) {
    char message[MESSAGE_LIMIT];
    va_list args;
    va_start(args, format);
    (void)vsnprintf(message, sizeof message, format, args);
    va_end(args);
    report_error(statement, message);
}

static int print_number(char *out, size_t room, const PartHead *number) {
    if (number->code == 'd' || number->code == 'i')
        return snprintf(out, room, "%" PRId64, number->first);
    if (number->code == 'u')
        return snprintf(out, room, "%" PRIu64, (uint64_t)number->first);
    if (number->code == 'c')
        return snprintf(out, room, "%c", (char)number->first);
    if (!strchr("efg", (int)number->code))
        return snprintf(out, room, "%" PRIx64, (uint64_t)number->first);
    double real;
    memcpy(&real, &number->first, sizeof real);
    return snprintf(out, room, "%g", real);
}

static int print_type(char *out, size_t room, const char *identity) {
    if (!is_host_address(identity))
        return snprintf(out, room, ": %s", identity ? "one that the host lacks" : "none");
    const Descriptor *name = (const Descriptor *)(identity + DESCRIPTOR_NAME);
    return snprintf(out, room, ": %.*s", (int)name->element_size, name->data);
}

// The loader knows only exported names. The offset is what addr2line takes.
static int print_procedure(char *out, size_t room, const char *identity) {
    Dl_info place;
    if (!dladdr(identity, &place))
        return snprintf(out, room, ": %p", (const void *)identity);
    if (place.dli_saddr == identity)
        return snprintf(out, room, ": %s", place.dli_sname);
    return snprintf(out, room, ": %s+%#tx", place.dli_fname,
                    identity - (const char *)place.dli_fbase);
}

static int print_piece(char *out, size_t room, const Part *part) {
    switch (part->head.kind) {
    case PART_ERROR:
    case PART_TEXT:
        return snprintf(out, room, "%s", part->bytes);
    case PART_NUMBER:
        return print_number(out, room, &part->head);
    case PART_TYPE_NAME:
        return print_type(out, room, (const char *)part->head.first);
    case PART_PROCEDURE_NAME:
        return print_procedure(out, room, (const char *)part->head.first);
    default:
        return 0;
    }
}

bool fatweld_rt_ends_run(const Statement *statement) {
    uint32_t kind = statement->parts->head.kind;
    return kind == PART_STOP || kind == PART_EXIT || kind == PART_ABORT || kind == PART_ERROR;
}

void fatweld_rt_end_run(Statement *statement) {
    take_over_exit();
    const Part *opening = statement->parts;
    int code = (int)opening->head.first;
    bool is_error = opening->head.code & STOP_IS_ERROR;
    bool is_quiet = opening->head.code & STOP_IS_QUIET;
    if (opening->head.kind == PART_STOP && (opening->head.code & STOP_HAS_TEXT))
        _FortranAStopStatementText(opening->bytes, opening->size, is_error, is_quiet);
    if (opening->head.kind == PART_STOP)
        _FortranAStopStatement(code, is_error, is_quiet);
    if (opening->head.kind == PART_EXIT)
        _FortranAExit(code);
    if (opening->head.kind == PART_ABORT)
        _FortranAAbort();
    char message[MESSAGE_LIMIT] = "";
    size_t size = 0;
    each_part (part, statement)
        if (size < sizeof message)
            size += (size_t)print_piece(message + size, sizeof message - size, part);
    report_error(statement, message);
}
