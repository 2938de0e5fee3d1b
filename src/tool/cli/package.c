// `fatweld package`: its help, and its options turned into a call of the library.
#include "cli/cli.h"

static const char help[] =
    "usage: fatweld package FILE|WHEEL|DIR [-o OUT] [OPTION...]\n"
    "\n"
    "Makes libraries and wheels ready to ship: native code for the named GPUs and nothing else,\n"
    "compressed, and retrofitted if they have Fortran types. In an installed Python environment,\n"
    "each package's RECORD stays true, and a cache that its files link to is never written.\n"
    "\n"
    "  -o OUT                        the output, or a wheel's folder (default: in place)\n"
    "  --gpu LIST                    such as sm_80,H100 or '8.0;9.0+PTX' (default: all)\n"
    "  --add-gpu LIST                compile PTX for these GPUs, and drop nothing\n"
    "  --driver VERSION              the oldest driver to serve, such as 12.2 or 535.104.05\n"
    "  --compress zstd|lz4|none      (default: the smallest that the driver can read)\n"
    "  --smallest                    compress as far as that driver can read; slow\n"
    "  --drop-relocatable            drop relocatable code where a device link left cubins,\n"
    "                                and the bitcode that a library keeps for programs\n"
    "  --strip                       also drop debug sections and symbol tables\n"
    "  --keep-ptx                    also keep PTX, for future GPUs\n"
    "  --share-types auto|all|none   as for fatweld retrofit\n"
    "  --dry-run                     write nothing\n"
    "  --json                        print JSON\n"
    "\n"
    "example: fatweld package libsolver.so --gpu sm_80,sm_90 --driver 12.4\n";

static int run(Arena *arena, const Arguments *arguments, Diag *diag) {
    if (arguments->operands.count != 1)
        return print_wrong_usage(
            diag, "package takes one file, wheel or folder; see fatweld package --help");
    fatweld_package_options options = {
        sizeof options,
        arguments_flag(arguments, "dry-run", FATWELD_DRY_RUN) |
            arguments_flag(arguments, "keep-ptx", FATWELD_KEEP_PTX) |
            arguments_flag(arguments, "strip", FATWELD_STRIP) |
            arguments_flag(arguments, "smallest", FATWELD_SMALLEST) |
            arguments_flag(arguments, "drop-relocatable", FATWELD_DROP_RELOCATABLE),
        .output = arguments_value(arguments, "output"),
        .device_options = arguments_device_options(arena, arguments),
        .gpus = arguments_list(arena, arguments, "gpu"),
        .driver = arguments_value(arguments, "driver"),
        .compress = arguments_value(arguments, "compress"),
        .add_gpus = arguments_list(arena, arguments, "add-gpu")};
    fatweld_context *context = printing_context(arena);
    fatweld_report *report;
    fatweld_status status =
        fatweld_package(context, arguments->operands.items[0], &options, &report);
    return print_outcome(context, status, report, arguments);
}

const Syntax package_syntax = {"package",
                               help,
                               {"output=", "gpu=", "add-gpu=", "driver=", "compress=", "keep-ptx",
                                "smallest", "strip", "drop-relocatable", "dry-run", "json",
                                DEVICE_OPTIONS},
                               run};
