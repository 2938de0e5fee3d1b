#include "cli/cli.h"

#include <stdio.h>

static void print_line(const char *level, const char *message) {
    SCOPED_ARENA(arena);
    (void)fprintf(stderr, "fatweld: %s: %s\n", level, text_printable(&arena, message));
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

int print_report(Report *report, const Arguments *arguments) {
    int status = print_text(arguments_value(arguments, "json") ? report_json_text(report)
                                                               : buffer_text(&report->text));
    return report->finding_count ? EXIT_REFUSED : status;
}
