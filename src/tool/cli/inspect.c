// `fatweld inspect`: its help, and its options turned into a call of the library.
#include "cli/cli.h"

static const char help[] =
    "usage: fatweld inspect FILE... [OPTION...]\n"
    "\n"
    "Sums up the device code in objects, archives, linked files, bare containers, wheels\n"
    "and folders.\n"
    "\n"
    "  --entries                     also list every entry\n"
    "  --kernels                     the largest kernels and templates\n"
    "  --managed                     managed variables\n"
    "  --grid-constants              grid_constant parameters\n"
    "  --mmra                        MMRA tags\n"
    "  --json                        print JSON\n"
    "\n"
    "example: fatweld inspect --kernels libsolver.so\n";

static int run(Arena *arena, const Arguments *arguments, Diag *diag) {
    if (!arguments->operands.count)
        return print_wrong_usage(diag, "inspect needs a file; see fatweld inspect --help");
    fatweld_inspect_options options = {
        sizeof options,
        arguments_flag(arguments, "entries", FATWELD_LIST_ENTRIES) |
            arguments_flag(arguments, "kernels", FATWELD_LIST_KERNELS) |
            arguments_flag(arguments, "managed", FATWELD_LIST_MANAGED) |
            arguments_flag(arguments, "grid-constants", FATWELD_LIST_GRID_CONSTANTS) |
            arguments_flag(arguments, "mmra", FATWELD_LIST_MMRA),
        printing_width()};
    fatweld_context *context = printing_context(arena);
    fatweld_report *report;
    fatweld_status status = fatweld_inspect(context, arguments->operands.items,
                                            arguments->operands.count, &options, &report);
    return print_outcome(context, status, report, arguments);
}

const Syntax inspect_syntax = {
    "inspect", help, {"entries", "kernels", "managed", "grid-constants", "mmra", "json"}, run};
