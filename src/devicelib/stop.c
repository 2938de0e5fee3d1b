// STOP, ERROR STOP and runtime errors. The host ends the run: see abi/channel.h.
#include "devicelib/stop.h"

#include "devicelib/channel.h"

#include <stdbool.h>

// A kernel has many places that can fail, and none should grow by more than a call.
#define RARE __attribute__((noinline, cold))

RARE void __fatweld_send_text(Statement *statement, PartKind kind, int64_t first, const char *text,
                              size_t limit) {
    size_t size = 0;
#pragma nounroll
    while (text && size < limit && text[size])
        size++;
    __fatweld_send(statement, kind, 0, first, 0, text, size);
}

static _Noreturn void end_with(PartKind kind, unsigned flags, int code, const char *text,
                               size_t size) {
    Statement *statement = __fatweld_begin();
    __fatweld_send(statement, kind, flags, code, 0, text, size);
    __fatweld_end_run(statement);
}

static unsigned stop_flags(bool is_error, bool is_quiet) {
    return (is_error ? STOP_IS_ERROR : 0) | (is_quiet ? STOP_IS_QUIET : 0);
}

RARE _Noreturn void _FortranAStopStatement(int code, bool is_error, bool is_quiet) {
    end_with(PART_STOP, stop_flags(is_error, is_quiet), code, NULL, 0);
}

RARE _Noreturn void _FortranAStopStatementText(const char *text, size_t size, bool is_error,
                                               bool is_quiet) {
    end_with(PART_STOP, stop_flags(is_error, is_quiet) | STOP_HAS_TEXT, 0, text, size);
}

RARE _Noreturn void _FortranAExit(int status) {
    end_with(PART_EXIT, 0, status, NULL, 0);
}

RARE _Noreturn void _FortranAAbort(void) {
    end_with(PART_ABORT, 0, 0, NULL, 0);
}

static Statement *begin_error(const char *text) {
    Statement *statement = __fatweld_begin();
    __fatweld_send_text(statement, PART_ERROR, 0, text, SIZE_MAX);
    return statement;
}

static _Noreturn void end_error(Statement *statement, const char *file, int line) {
    __fatweld_send_text(statement, PART_PLACE, line, file, SIZE_MAX);
    __fatweld_end_run(statement);
}

static _Noreturn void fail_at(const char *message, PartKind kind, const void *identity) {
    Statement *statement = begin_error(message);
    __fatweld_send(statement, kind, 0, (intptr_t)identity, 0, NULL, 0);
    __fatweld_end_run(statement);
}

RARE void __fatweld_fail(const char *message) {
    __fatweld_end_run(begin_error(message));
}

RARE void __fatweld_fail_at_type(const char *message, const void *identity) {
    fail_at(message, PART_TYPE_NAME, identity);
}

RARE void __fatweld_fail_at_procedure(const char *message, const void *identity) {
    fail_at(message, PART_PROCEDURE_NAME, identity);
}

RARE void __fatweld_runtime_error(const char *text, const char *file, int line) {
    end_error(begin_error(text), file, line);
}

_Noreturn void _FortranAReportFatalUserError(const char *text, const char *file, int line) {
    __fatweld_runtime_error(text, file, line);
}

RARE void __fatweld_runtime_error_with(const char *before, uint64_t number, const char *after,
                                       const char *file, int line) {
    Statement *statement = begin_error(before);
    __fatweld_send(statement, PART_NUMBER, 'u', (int64_t)number, 0, NULL, 0);
    __fatweld_send_text(statement, PART_TEXT, 0, after, SIZE_MAX);
    end_error(statement, file, line);
}

// Flags, widths, precisions and sizes: all that can stand between a % and its conversion.
static bool is_modifier(char c) {
    return (c >= ' ' && c <= '9' && c != '%') || c == 'h' || c == 'j' || c == 'l' || c == 't' ||
           c == 'z';
}

RARE void __fatweld_runtime_errorf(const char *file, int line, const char *format,
                                   const int64_t *arguments) {
    Statement *statement = begin_error(NULL);
    while (*format) {
        const char *text = format;
        while (*format && *format != '%')
            format++;
        __fatweld_send(statement, PART_TEXT, 0, 0, 0, text, (size_t)(format - text));
        if (!*format)
            break;
        size_t limit = SIZE_MAX;
        while (is_modifier(*++format))
            if (*format == '*')
                limit = (size_t)*arguments++;
        if (!*format)
            break;
        if (*format == '%')
            __fatweld_send(statement, PART_TEXT, 0, 0, 0, format, 1);
        else if (*format == 's')
            __fatweld_send_text(statement, PART_TEXT, 0, (const char *)*arguments++, limit);
        else
            __fatweld_send(statement, PART_NUMBER, (unsigned)*format, *arguments++, 0, NULL, 0);
        format++;
    }
    end_error(statement, file, line);
}
