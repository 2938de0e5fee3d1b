#include "devicelib/stop.h"

void __fatweld_fail(const char *message) {
    (void)message;
    __builtin_trap();
}

void __fatweld_fail_at_type(const char *message, const void *identity) {
    (void)identity;
    __fatweld_fail(message);
}

void __fatweld_fail_at_procedure(const char *message, const void *identity) {
    (void)identity;
    __fatweld_fail(message);
}

void __fatweld_runtime_errorf(const char *file, int line, const char *format,
                              const long *arguments) {
    (void)file, (void)line, (void)arguments;
    __fatweld_fail(format);
}
