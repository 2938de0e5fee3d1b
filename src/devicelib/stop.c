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
