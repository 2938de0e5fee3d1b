// `fatweld check`: its help, and its options turned into a call of the library.
#include "cli/cli.h"

static const char help[] =
    "usage: fatweld check FILE... [OPTION...]\n"
    "\n"
    "Says what would go wrong at run time, without running anything. Give all the files of a\n"
    "program together, or its wheel or folder. The exit status is 1 if there are findings.\n"
    "\n"
    "  --gpu LIST                    whether these GPUs, such as sm_80,H100,gfx90a, find code\n"
    "  --driver VERSION              whether this driver, such as 12.2 or 535.104.05, loads it\n"
    "  --load                        ask this machine's driver\n"
    "  --max-size SIZE               a limit for each file or wheel, such as 100MB\n"
    "  --baseline FILE               accept the findings that an earlier --json printed\n"
    "  --json                        print JSON\n"
    "\n"
    "example: fatweld check solver libmesh.so --gpu sm_90 --driver 12.4\n";

static int run(Arena *arena, const Arguments *arguments, Diag *diag) {
    if (!arguments->operands.count)
        return print_wrong_usage(diag, "check needs a file; see fatweld check --help");
    fatweld_check_options options = {sizeof options,
                                     arguments_flag(arguments, "load", FATWELD_LOAD),
                                     .gpus = arguments_list(arena, arguments, "gpu"),
                                     .driver = arguments_value(arguments, "driver"),
                                     .baseline = arguments_value(arguments, "baseline"),
                                     .max_size = arguments_value(arguments, "max-size")};
    fatweld_context *context = printing_context(arena);
    fatweld_report *report;
    fatweld_status status = fatweld_check(context, arguments->operands.items,
                                          arguments->operands.count, &options, &report);
    return print_outcome(context, status, report, arguments);
}

const Syntax check_syntax = {
    "check", help, {"gpu=", "driver=", "load", "max-size=", "baseline=", "json"}, run};
