// The runtime's messages, on standard error. Warnings always appear, and the rest only with
// FATWELD_LOG. Each is written in one call, so that those of several threads do not mix.
#include "runtime/runtime.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#pragma weak abort

__attribute__((format(printf, 2, 0))) static void print(const char *level, const char *format,
                                                        va_list args) {
    char message[512];
    (void)vsnprintf(message, sizeof message, format, args);
    (void)fprintf(stderr, "fatweld: %s%s\n", level, message);
}

void fatweld_rt_log(const char *format, ...) {
    const char *setting = getenv("FATWELD_LOG");
    if (!setting || !*setting || strcmp(setting, "0") == 0)
        return;
    va_list args;
    va_start(args, format);
    print("", format, args);
    va_end(args);
}

void fatweld_rt_warn(const char *format, ...) {
    va_list args;
    va_start(args, format);
    print("warning: ", format, args);
    va_end(args);
}

void fatweld_rt_stop(const char *format, ...) {
    va_list args;
    va_start(args, format);
    print("error: ", format, args);
    va_end(args);
    abort();
}
