// `fatweld diff`: its help, and its options turned into a call of the library.
#include "cli/cli.h"

static const char help[] =
    "usage: fatweld diff OLD NEW [OPTION...]\n"
    "\n"
    "Says what device code grew, shrank, came and went between two files, wheels or folders.\n"
    "\n"
    "  --json                        print JSON\n"
    "\n"
    "example: fatweld diff released/libsolver.so build/libsolver.so\n";

static int run(Arena *arena, const Arguments *arguments, Diag *diag) {
    if (arguments->operands.count != 2)
        return print_wrong_usage(diag, "diff takes an old and a new file; see fatweld diff --help");
    fatweld_diff_options options = {sizeof options, .width = printing_width()};
    fatweld_context *context = printing_context(arena);
    fatweld_report *report;
    fatweld_status status = fatweld_diff(context, arguments->operands.items[0],
                                         arguments->operands.items[1], &options, &report);
    return print_outcome(context, status, report, arguments);
}

const Syntax diff_syntax = {"diff", help, {"json"}, run};
