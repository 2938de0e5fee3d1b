// Ways to end the run from device code. The host reports each as its Fortran runtime reports an
// error. None needs any stack or heap.
#pragma once

#include <stdint.h>

_Noreturn void __fatweld_fail(const char *message);
// The host adds the name of the type or the procedure, after a colon.
_Noreturn void __fatweld_fail_at_type(const char *message, const void *identity);
_Noreturn void __fatweld_fail_at_procedure(const char *message, const void *identity);

// The file may be null, and the line 0.
_Noreturn void __fatweld_runtime_error(const char *text, const char *file, int line);
// With a format of printf's, whose widths are ignored. Each argument is widened to 64 bits, and a
// double is given as its bits.
_Noreturn void __fatweld_runtime_errorf(const char *file, int line, const char *format,
                                        const int64_t *arguments);
// For a message with one number in it, which then needs no array on the stack.
_Noreturn void __fatweld_runtime_error_with(const char *before, uint64_t number, const char *after,
                                            const char *file, int line);
