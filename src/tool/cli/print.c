// All that the command prints. Reports go to standard output, and errors, warnings and notes to
// standard error, with names made safe for a terminal. A repeated message is shown once. Progress
// is shown only on a terminal, on one line that is cleared before anything else is printed.
#include "base/file.h"
#include "cli/cli.h"

#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

static int percent_shown = -1; // on the terminal's last line; -1 if that is clear

static void clear_progress(void) {
    if (percent_shown >= 0)
        (void)fputs("\r\033[K", stderr);
    percent_shown = -1;
}

static void print_progress(void *data, const char *what, double fraction) {
    (void)data;
    SCOPED_ARENA(arena);
    if ((int)(fraction * 100) == percent_shown)
        return;
    percent_shown = (int)(fraction * 100);
    static const char bar[] = "####################";
    const int width = sizeof bar - 1;
    const char *name = *path_base_name(what) ? path_base_name(what) : what;
    (void)fprintf(stderr, "\r\033[K[%-*.*s] %.48s: %d%%", width, percent_shown * width / 100, bar,
                  text_printable(&arena, name), percent_shown);
}

static void print_line(const char *level, const char *message) {
    clear_progress();
    SCOPED_ARENA(arena);
    (void)fprintf(stderr, "fatweld: %s: %s\n", level, text_printable(&arena, message));
}

// The messages so far. Work that is repeated for each GPU would otherwise say the same things
// again.
typedef struct {
    Arena *arena;
    Map messages;
} Said;

static void print_once(void *data, fatweld_level level, const char *message) {
    Said *said = data;
    if (map_get(&said->messages, message))
        return;
    map_put(said->arena, &said->messages, arena_printf(said->arena, "%s", message), said);
    print_line(level == FATWELD_NOTE ? "note" : "warning", message);
}

static Said *nothing_said(Arena *arena) {
    Said *said = arena_new(arena, Said);
    said->arena = arena;
    return said;
}

static void print_diagnostic(Diag *diag, DiagLevel level, const char *message) {
    if (level == DIAG_RELAYED || level == DIAG_RELAYED_OUTPUT)
        (void)fputs(message, level == DIAG_RELAYED ? stderr : stdout);
    else
        print_once(diag->listener_data, level == DIAG_NOTE ? FATWELD_NOTE : FATWELD_WARNING,
                   message);
}

Diag printing_diag(Arena *arena) {
    return (Diag){
        .arena = arena, .listener = print_diagnostic, .listener_data = nothing_said(arena)};
}

static void free_context(void *context) {
    fatweld_context_free(*(fatweld_context **)context);
}

fatweld_context *printing_context(Arena *arena) {
    fatweld_context **context = arena_own(arena, sizeof *context, free_context);
    *context = fatweld_context_new();
    fatweld_context_listen(*context, print_once, isatty(STDERR_FILENO) ? print_progress : NULL,
                           nothing_said(arena));
    return *context;
}

unsigned printing_width(void) {
    const unsigned in_a_log = 120;
    struct winsize terminal;
    unsigned width;
    const char *columns = getenv("COLUMNS");
    if (columns && text_to_unsigned(columns, &width))
        return width;
    return ioctl(STDOUT_FILENO, TIOCGWINSZ, &terminal) == 0 && terminal.ws_col ? terminal.ws_col
                                                                               : in_a_log;
}

int print_error(const Diag *diag, int status) {
    print_line("error", diag->error);
    return status;
}

int print_text(const char *text) {
    clear_progress();
    return fputs(text, stdout) < 0 || fflush(stdout) != 0 ? FATWELD_REFUSED : FATWELD_DONE;
}

int print_outcome(fatweld_context *context, fatweld_status status, fatweld_report *report,
                  const Arguments *arguments) {
    if (status != FATWELD_DONE)
        print_line("error", fatweld_context_error(context));
    if (!report)
        return (int)status;
    int printed = print_text(arguments_value(arguments, "json") ? fatweld_report_json(report)
                                                                : fatweld_report_text(report));
    bool has_findings = fatweld_report_finding_count(report) != 0;
    fatweld_report_free(report);
    return has_findings ? FATWELD_REFUSED : printed;
}
