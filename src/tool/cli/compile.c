// `fatweld compile` and `fatweld-flang`. Both work out the compiler's command line and the device
// options, and hand them to compile/compile.h.
#include "compile/compile.h"
#include "base/file.h"
#include "base/process.h"
#include "cli/cli.h"

static const char help[] =
    "usage: fatweld compile [OPTION...] COMPILER ARG...\n"
    "\n"
    "Runs flang, and keeps every procedure as bitcode for fatweld's device link. Link the result\n"
    "with fatweld-flang or -fuse-ld=fatweld. Any other command passes through.\n"
    "The options are those of fatweld device, and may also be in FATWELD_FLAGS.\n"
    "\n"
    "example: fatweld compile flang -fopenmp --offload-arch=sm_90 -c shapes.f90\n"
    "         cmake '-DCMAKE_Fortran_COMPILER_LAUNCHER=fatweld;compile' ...\n";

static int launch(const CompileRequest *request, Diag *diag) {
    int status;
    return compile_run(request, &status, diag) ? status : print_error(diag, FATWELD_REFUSED);
}

// -B is the one way to choose the linker that a command which does not link takes in silence.
int flang_command(Arena *arena, const Strings *args, Diag *diag) {
    DeviceOptions options = {0};
    if (!device_options_from_environment(arena, &options, diag))
        return print_error(diag, FATWELD_WRONG_USAGE);
    const char *flang = getenv("FATWELD_FLANG");
    if (!flang || !*flang) {
        Strings folders = process_path_folders(arena);
        vec_push(arena, &folders, LLVM_BIN_DIR);
        flang = process_find(arena, "flang", &folders);
    }
    if (!flang || process_is_own_program(flang) ||
        text_equal(path_base_name(flang), "fatweld-flang")) {
        diag_set_error(diag, "cannot find flang; put it on PATH, or name it in FATWELD_FLANG");
        return print_error(diag, FATWELD_REFUSED);
    }
    Strings command = {0};
    strings_add(arena, &command, flang,
                arena_printf(arena, "-B%s", process_own_file(arena, LINKER_FOLDER)));
    strings_add_array(arena, &command, args->items, args->count);
    return launch(&(CompileRequest){command, options, .must_weld = true}, diag);
}

int compile_command(Arena *arena, const Strings *args, Diag *diag) {
    DeviceOptions options = {0};
    if (!device_options_from_environment(arena, &options, diag))
        return print_error(diag, FATWELD_WRONG_USAGE);
    size_t next = 0;
    while (next < args->count && args->items[next][0] == '-') {
        if (text_equal(args->items[next], "--help") || text_equal(args->items[next], "-h"))
            return print_text(help);
        if (!device_option_take(arena, &options, args, &next, diag))
            return print_error(diag, FATWELD_WRONG_USAGE);
    }
    if (next == args->count) {
        diag_set_error(diag, "compile needs a compiler; see fatweld compile --help");
        return print_error(diag, FATWELD_WRONG_USAGE);
    }
    Strings command = {.items = args->items + next, .count = args->count - next};
    return launch(&(CompileRequest){command, .options = options}, diag);
}
