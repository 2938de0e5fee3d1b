#include "base/file.h"
#include "cli/cli.h"

#include <stdio.h>

static int percent_shown = -1; // on the terminal's last line; -1 if that is clear

static void clear_progress(void) {
    if (percent_shown >= 0)
        (void)fputs("\r\033[K", stderr);
    percent_shown = -1;
}

void print_progress(Diag *diag, const char *what, double fraction) {
    (void)diag;
    SCOPED_ARENA(arena);
    if ((int)(fraction * 100) == percent_shown)
        return;
    percent_shown = (int)(fraction * 100);
    (void)fprintf(stderr, "\r\033[K%.60s: %d%%", text_printable(&arena, path_base_name(what)),
                  percent_shown);
}

static void print_line(const char *level, const char *message) {
    clear_progress();
    SCOPED_ARENA(arena);
    (void)fprintf(stderr, "fatweld: %s: %s\n", level, text_printable(&arena, message));
}

void print_diagnostic(Diag *diag, DiagLevel level, const char *message) {
    // Work that is repeated for each GPU says the same things again.
    Map *said = diag->listener_data;
    if (level == DIAG_RELAYED || level == DIAG_RELAYED_OUTPUT)
        (void)fputs(message, level == DIAG_RELAYED ? stderr : stdout);
    else if (!map_get(said, message))
        print_line(level == DIAG_NOTE ? "note" : "warning", message);
    map_put(diag->arena, said, message, message);
}

int print_error(const Diag *diag, int status) {
    print_line("error", diag->error);
    return status;
}

int print_text(const char *text) {
    clear_progress();
    return fputs(text, stdout) < 0 || fflush(stdout) != 0 ? EXIT_REFUSED : EXIT_DONE;
}

int print_report(Report *report, const Arguments *arguments) {
    int status = print_text(arguments_value(arguments, "json") ? report_json_text(report)
                                                               : buffer_text(&report->text));
    return report->finding_count ? EXIT_REFUSED : status;
}
