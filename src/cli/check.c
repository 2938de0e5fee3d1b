#include "check/check.h"
#include "cli/cli.h"

static const char help[] =
    "usage: fatweld check FILE... [OPTION...]\n"
    "\n"
    "Says what would go wrong at run time, without running anything. Give all the files of a\n"
    "program together. The exit status is 1 if there are findings.\n"
    "\n"
    "  --gpu LIST                    whether these GPUs, such as sm_80,sm_90, find code to load\n"
    "  --driver VERSION              whether a driver for this CUDA version, such as 12.2, can\n"
    "  --load                        ask this machine's driver\n"
    "  --json                        print JSON\n"
    "\n"
    "example: fatweld check solver libmesh.so --gpu sm_90 --driver 12.4\n";

static int run(Arena *arena, const Arguments *arguments, Diag *diag) {
    if (!arguments->operands.count)
        return print_wrong_usage(diag, "check needs a file; see fatweld check --help");
    CheckRequest request = {.files = arguments->operands,
                            .asks_real_driver = arguments_value(arguments, "load")};
    if (!arguments_target(arena, arguments, &request.gpus, &request.driver, diag))
        return print_error(diag, EXIT_WRONG_USAGE);
    Report report;
    return check_run(arena, &request, &report, diag) ? print_report(&report, arguments)
                                                     : print_error(diag, EXIT_REFUSED);
}

const Syntax check_syntax = {"check", help, {"gpu=", "driver=", "load", "json"}, run};
