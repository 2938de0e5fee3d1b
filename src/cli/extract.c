#include "cli/cli.h"
#include "inspect/inspect.h"

static const char help[] =
    "usage: fatweld extract FILE -o DIR [OPTION...]\n"
    "\n"
    "Writes a file's device code to a folder, decompressed, an entry to a file.\n"
    "\n"
    "  -o DIR                        the folder, which is made if need be\n"
    "  --kind LIST                   only cubin, ptx, lto-ir, bitcode, cpu or other\n"
    "  --arch LIST                   only entries built for exactly these, such as sm_80,sm_90a\n"
    "  --dry-run                     write nothing\n"
    "  --json                        print JSON\n"
    "\n"
    "example: fatweld extract libsolver.so -o cubins --kind cubin --arch sm_90\n";

static int run(Arena *arena, const Arguments *arguments, Diag *diag) {
    ExtractRequest request = {.folder = arguments_value(arguments, "output"),
                              .is_dry_run = arguments_value(arguments, "dry-run")};
    if (arguments->operands.count != 1 || !request.folder)
        return print_wrong_usage(diag,
                                 "extract takes one file and -o DIR; see fatweld extract --help");
    request.file = arguments->operands.items[0];
    const char *archs = arguments_list(arena, arguments, "arch"),
               *kinds = arguments_list(arena, arguments, "kind");
    if ((archs && !archs_parse(arena, archs, &request.archs, diag)) ||
        (kinds && !code_kinds_parse(kinds, &request.kinds, diag)))
        return print_error(diag, EXIT_WRONG_USAGE);
    Report report;
    return extract_run(arena, &request, &report, diag) ? print_report(&report, arguments)
                                                       : print_error(diag, EXIT_REFUSED);
}

const Syntax extract_syntax = {
    "extract", help, {"output=", "kind=", "arch=", "dry-run", "json"}, run};
