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

typedef struct {
    DeviceRequest request;
    bool has_emit;
} Parsed;

static bool take_option(Arena *arena, Parsed *parsed, const char *option, Diag *diag) {
    DeviceRequest *request = &parsed->request;
    const char *output = text_after(option, "output="), *arch = text_after(option, "arch="),
               *emit = text_after(option, "emit=");
    if (arch)
        return (arch_parse(arch, &request->arch) && arch_is_known(request->arch)) ||
               fail(diag, "--arch takes a GPU such as sm_90, not '%s'", arch);
    if (emit) {
        parsed->has_emit = true;
        return parse_emit(emit, &request->emit) ||
               fail(diag, "--emit takes ptx, ll, bc, cubin or fatbin, not '%s'", emit);
    }
    if (output)
        request->output = output;
    else if (text_equal(option, "dry-run"))
        request->is_dry_run = true;
    else
        return device_option_set(arena, &request->options, option, diag);
    return true;
}

static bool parse(Arena *arena, const Strings *args, Parsed *parsed, Diag *diag) {
    static const char *const with_value[] = {"output", "arch", "emit"};
    DeviceRequest *request = &parsed->request;
    bool has_options_left = true;
    for (size_t i = 0; i < args->count; i++) {
        const char *arg = args->items[i];
        if (!has_options_left || arg[0] != '-') {
            vec_push(arena, &request->inputs, arg);
            continue;
        }
        has_options_left = !text_equal(arg, "--");
        const char *option = text_equal(arg, "-o") ? "output" : arg + strspn(arg, "-");
        if (text_is_one_of(option, with_value) || device_option_takes_value(option)) {
            if (++i == args->count)
                return fail(diag, "%s needs a value", arg);
            option = arena_printf(arena, "%s=%s", option, args->items[i]);
        }
        if (has_options_left && !take_option(arena, parsed, option, diag))
            return false;
    }
    if (!request->inputs.count || !request->output || !*request->output)
        return fail(diag, "device needs an input and -o OUT; see fatweld device --help");
    const char *ending = strrchr(request->output, '.');
    if (!parsed->has_emit && ending)
        parse_emit(ending + 1, &request->emit);
    return true;
}

int device_command(Arena *arena, const Strings *args, Diag *diag) {
    if (strings_contain(args, "--help") || strings_contain(args, "-h"))
        return print_text(help);
    Parsed parsed = {0};
    if (!parse(arena, args, &parsed, diag))
        return print_error(diag, EXIT_WRONG_USAGE);
    return device_job_run(&parsed.request, diag) ? EXIT_DONE : print_error(diag, EXIT_REFUSED);
}
