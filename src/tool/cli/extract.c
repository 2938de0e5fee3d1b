// `fatweld extract`: its help, and its options turned into a call of the library.
#include "cli/cli.h"

static const char help[] =
    "usage: fatweld extract FILE -o DIR [OPTION...]\n"
    "\n"
    "Writes a file's device code to a folder, decompressed, an entry to a file.\n"
    "\n"
    "  -o DIR                        the folder, which is made if need be\n"
    "  --kind LIST                   only cubin, ptx, lto-ir, tile-ir, bitcode, hsaco, cpu or "
    "other\n"
    "  --arch LIST                   only entries built for exactly these, such as sm_80,sm_90a\n"
    "  --dry-run                     write nothing\n"
    "  --json                        print JSON\n"
    "\n"
    "example: fatweld extract libsolver.so -o cubins --kind cubin --arch sm_90\n";

static int run(Arena *arena, const Arguments *arguments, Diag *diag) {
    const char *folder = arguments_value(arguments, "output");
    if (arguments->operands.count != 1 || !folder)
        return print_wrong_usage(diag,
                                 "extract takes one file and -o DIR; see fatweld extract --help");
    fatweld_extract_options options = {sizeof options,
                                       arguments_flag(arguments, "dry-run", FATWELD_DRY_RUN),
                                       .kinds = arguments_list(arena, arguments, "kind"),
                                       .archs = arguments_list(arena, arguments, "arch")};
    fatweld_context *context = printing_context(arena);
    fatweld_report *report;
    fatweld_status status =
        fatweld_extract(context, arguments->operands.items[0], folder, &options, &report);
    return print_outcome(context, status, report, arguments);
}

const Syntax extract_syntax = {
    "extract", help, {"output=", "kind=", "arch=", "dry-run", "json"}, run};
