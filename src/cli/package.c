#include "package/package.h"
#include "cli/cli.h"

static const char help[] =
    "usage: fatweld package FILE|DIR [-o OUT] [OPTION...]\n"
    "\n"
    "Makes linked files ready to ship: native code for the named GPUs and nothing else,\n"
    "compressed, and retrofitted if they have Fortran types.\n"
    "\n"
    "  -o OUT                        the output (default: each file is replaced)\n"
    "  --gpu LIST                    such as sm_80,sm_90 (default: keep every entry)\n"
    "  --driver VERSION              the oldest driver to serve, as a CUDA version such as 12.2\n"
    "  --compress zstd|lz4|none      (default: the smallest that the driver can read)\n"
    "  --keep-ptx                    also keep PTX, for future GPUs\n"
    "  --share-types auto|all|none   as for fatweld retrofit\n"
    "  --dry-run                     write nothing\n"
    "  --json                        print JSON\n"
    "\n"
    "example: fatweld package libsolver.so --gpu sm_80,sm_90 --driver 12.4\n";

static int run(Arena *arena, const Arguments *arguments, Diag *diag) {
    if (arguments->operands.count != 1)
        return print_wrong_usage(diag,
                                 "package takes one file or folder; see fatweld package --help");
    const char *codec = arguments_value(arguments, "compress");
    PackageRequest request = {.input = arguments->operands.items[0],
                              .output = arguments_value(arguments, "output"),
                              .has_codec = codec,
                              .keeps_ptx = arguments_value(arguments, "keep-ptx"),
                              .is_dry_run = arguments_value(arguments, "dry-run")};
    if (codec && !codec_parse(codec, &request.codec))
        return print_wrong_usage(diag, "--compress takes zstd, lz4 or none, not '%s'", codec);
    if (!arguments_target(arena, arguments, &request.gpus, &request.driver, diag) ||
        !arguments_device_options(arena, arguments, &request.options, diag) ||
        !package_check_request(&request, diag))
        return print_error(diag, EXIT_WRONG_USAGE);
    Report report;
    return package_run(arena, &request, &report, diag) ? print_report(&report, arguments)
                                                       : print_error(diag, EXIT_REFUSED);
}

const Syntax package_syntax = {
    "package",
    help,
    {"output=", "gpu=", "driver=", "compress=", "keep-ptx", "dry-run", "json", DEVICE_OPTIONS},
    run};
