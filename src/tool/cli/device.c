// `fatweld device`: its help, and its options turned into a request for device/job.h.
#include "cli/cli.h"
#include "device/job.h"

#include <string.h>

static const char help[] =
    "usage: fatweld device IN... -o OUT [OPTION...]\n"
    "\n"
    "Runs the device stage on bitcode, IR text, PTX, or objects that hold them. Several inputs\n"
    "of bitcode are linked; undefined names stay external.\n"
    "\n"
    "  -o OUT                        the output; - is standard output\n"
    "  --arch SM                     the GPU (default: the input's, or sm_75)\n"
    "  --emit ptx|ll|bc|cubin|fatbin (default: by OUT's ending, or ptx)\n"
    "  --managed NAME                make a variable managed\n"
    "  --grid-constant KERNEL:N      let threads share parameter N, counted from 1\n"
    "  --no-infer-grid-constant      do that only where asked\n"
    "  --share-types auto|all|none   (default: auto, each type that is safe to share)\n"
    "  --dry-run                     write nothing\n"
    "\n"
    "example: fatweld device shapes.bc --arch sm_90 -o shapes.ptx\n";

static const char *const emit_names[] = {[EMIT_PTX] = "ptx",
                                         [EMIT_LL] = "ll",
                                         [EMIT_BC] = "bc",
                                         [EMIT_CUBIN] = "cubin",
                                         [EMIT_FATBIN] = "fatbin"};

static bool parse_emit(const char *text, Emit *emit) {
    for (size_t i = 0; i < COUNT_OF(emit_names); i++)
        if (emit_names[i] && text_equal(text, emit_names[i])) {
            *emit = (Emit)i;
            return true;
        }
    return false;
}

static int run(Arena *arena, const Arguments *arguments, Diag *diag) {
    DeviceRequest request = {.inputs = arguments->operands,
                             .output = arguments_value(arguments, "output"),
                             .is_dry_run = arguments_value(arguments, "dry-run")};
    const char *arch = arguments_value(arguments, "arch"),
               *emit = arguments_value(arguments, "emit");
    if (!device_options_parse(arena, arguments_device_options(arena, arguments), &request.options,
                              diag))
        return print_error(diag, FATWELD_WRONG_USAGE);
    if (arch && !(arch_parse(arch, &request.arch) && arch_is_known(request.arch)))
        return print_wrong_usage(diag, "--arch takes a GPU such as sm_90, not '%s'", arch);
    if (emit && !parse_emit(emit, &request.emit))
        return print_wrong_usage(diag, "--emit takes ptx, ll, bc, cubin or fatbin, not '%s'", emit);
    if (!request.inputs.count || !request.output)
        return print_wrong_usage(diag,
                                 "device needs an input and -o OUT; see fatweld device --help");
    const char *ending = strrchr(request.output, '.');
    if (!emit && ending)
        parse_emit(ending + 1, &request.emit);
    return device_job_run(&request, diag) ? FATWELD_DONE : print_error(diag, FATWELD_REFUSED);
}

const Syntax device_syntax = {
    "device", help, {"output=", "arch=", "emit=", "dry-run", DEVICE_OPTIONS}, run};
