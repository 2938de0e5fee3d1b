#include "inspect/inspect.h"
#include "cli/cli.h"

static const char help[] =
    "usage: fatweld inspect FILE... [OPTION...]\n"
    "\n"
    "Sums up the device code in objects, archives, linked files and bare containers.\n"
    "\n"
    "  --entries                     also list every entry\n"
    "  --kernels                     the largest kernels\n"
    "  --managed                     managed variables\n"
    "  --grid-constants              grid_constant parameters\n"
    "  --mmra                        MMRA tags\n"
    "  --json                        print JSON\n"
    "\n"
    "example: fatweld inspect --kernels libsolver.so\n";

static int run(Arena *arena, const Arguments *arguments, Diag *diag) {
    if (!arguments->operands.count)
        return print_wrong_usage(diag, "inspect needs a file; see fatweld inspect --help");
    InspectRequest request = {.files = arguments->operands,
                              .lists_entries = arguments_value(arguments, "entries"),
                              .lists_kernels = arguments_value(arguments, "kernels"),
                              .lists_managed = arguments_value(arguments, "managed"),
                              .lists_grid_constants = arguments_value(arguments, "grid-constants"),
                              .lists_mmra = arguments_value(arguments, "mmra")};
    Report report;
    return inspect_run(arena, &request, &report, diag) ? print_report(&report, arguments)
                                                       : print_error(diag, EXIT_REFUSED);
}

const Syntax inspect_syntax = {
    "inspect", help, {"entries", "kernels", "managed", "grid-constants", "mmra", "json"}, run};
