// `fatweld retrofit`: its help, and its options turned into a call of the library.
#include "cli/cli.h"

static const char help[] =
    "usage: fatweld retrofit FILE [-o OUT] [OPTION...]\n"
    "\n"
    "Makes a linked executable or library share its Fortran types with the device. It needs no\n"
    "objects and no source, and the result needs no fatweld to run.\n"
    "\n"
    "  -o OUT                        the output (default: FILE is replaced)\n"
    "  --share-types auto|all|none   (default: auto, each type that is safe to share)\n"
    "  --no-whole-objects            leave maps of polymorphic objects as flang made them\n"
    "  --managed, --grid-constant, --no-infer-grid-constant\n"
    "                                for bitcode in the file; see fatweld device --help\n"
    "  --dry-run                     write nothing\n"
    "\n"
    "example: fatweld retrofit solver -o solver-shared\n";

static int run(Arena *arena, const Arguments *arguments, Diag *diag) {
    if (arguments->operands.count != 1)
        return print_wrong_usage(diag, "retrofit takes one file; see fatweld retrofit --help");
    fatweld_retrofit_options options = {
        sizeof options, arguments_flag(arguments, "dry-run", FATWELD_DRY_RUN),
        .output = arguments_value(arguments, "output"),
        .device_options = arguments_device_options(arena, arguments)};
    fatweld_context *context = printing_context(arena);
    return print_outcome(context, fatweld_retrofit(context, arguments->operands.items[0], &options),
                         NULL, arguments);
}

const Syntax retrofit_syntax = {"retrofit", help, {"output=", "dry-run", DEVICE_OPTIONS}, run};
