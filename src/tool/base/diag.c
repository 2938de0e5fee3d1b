#include "base/diag.h"

void diag_set_error(Diag *diag, const char *format, ...) {
    va_list args;
    va_start(args, format);
    diag->error = arena_vprintf(diag->arena, format, args);
    va_end(args);
}

void diag_report(Diag *diag, DiagLevel level, const char *format, ...) {
    if (!diag->listener)
        return;
    va_list args;
    va_start(args, format);
    diag->listener(diag, level, arena_vprintf(diag->arena, format, args));
    va_end(args);
}

void diag_progress(Diag *diag, const char *what, uint64_t done, uint64_t total) {
    if (diag->on_progress)
        diag->on_progress(diag, what, total ? (double)done / (double)total : 1);
}
