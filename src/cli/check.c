#include "check/check.h"
#include "cli/cli.h"

static const char help[] =
    "usage: fatweld check FILE... [OPTION...]\n"
    "\n"
    "Says what would go wrong at run time, without running anything. Give all the files of a\n"
    "program together. The exit status is 1 if there are findings.\n"
    "\n"
    "  --json                        print JSON\n"
    "\n"
    "example: fatweld check solver libmesh.so\n";

static int run(Arena *arena, const Arguments *arguments, Diag *diag) {
    if (!arguments->operands.count)
        return print_wrong_usage(diag, "check needs a file; see fatweld check --help");
    CheckRequest request = {.files = arguments->operands};
    Report report;
    return check_run(arena, &request, &report, diag) ? print_report(&report, arguments)
                                                     : print_error(diag, EXIT_REFUSED);
}

const Syntax check_syntax = {"check", help, {"json"}, run};
