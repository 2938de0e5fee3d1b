#include "cli/cli.h"

#include <stdio.h>

// Names come from users' files, and must not be able to drive the terminal.
static void print_line(const char *level, const char *message) {
    SCOPED_ARENA(arena);
    Buffer line = {.arena = &arena};
    for (const unsigned char *c = (const unsigned char *)message; *c; c++) {
        if (*c == 0xc2 && c[1] >= 0x80 && c[1] < 0xa0) // the second block of controls, in UTF-8
            buffer_printf(&line, "\\u%04x", *++c);
        else if (*c < ' ' || *c == 0x7f)
            buffer_printf(&line, "\\x%02x", *c);
        else
            buffer_add(&line, c, 1);
    }
    (void)fprintf(stderr, "fatweld: %s: %s\n", level, buffer_text(&line));
}

void print_diagnostic(Diag *diag, DiagLevel level, const char *message) {
    // Work that is repeated for each GPU says the same things again.
    Map *said = diag->listener_data;
    if (level == DIAG_RELAYED)
        (void)fputs(message, stderr);
    else if (!map_get(said, message))
        print_line(level == DIAG_NOTE ? "note" : "warning", message);
    map_put(diag->arena, said, message, message);
}

int print_error(const Diag *diag, int status) {
    print_line("error", diag->error);
    return status;
}

int print_text(const char *text) {
    return fputs(text, stdout) < 0 || fflush(stdout) != 0 ? EXIT_REFUSED : EXIT_DONE;
}
