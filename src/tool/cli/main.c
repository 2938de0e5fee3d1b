// One program under several names: fatweld, fatweld-flang, and the relay through which libfatweld
// runs child programs.
#include "base/file.h"
#include "base/process.h"
#include "cli/cli.h"

static const char help[] =
    "fatweld makes the host and the GPU agree on Fortran's derived types.\n"
    "\n"
    "As the compiler, for FC=, which also links through fatweld:\n"
    "  fatweld-flang ARG...                         runs flang, or the one in FATWELD_FLANG\n"
    "\n"
    "As the linker:\n"
    "  flang -fuse-ld=fatweld ...                   flang and clang, with ld.fatweld on PATH\n"
    "  gfortran -B\"$(fatweld --print-ld-dir)\" ...   gcc and gfortran; nvcc through -Xcompiler\n"
    "  -Xoffload-linker -L\"$(fatweld --print-device-lib-dir)\"\n"
    "                                               with either, OpenMP's runtime for a GPU\n"
    "\n"
    "  -Wl,--fatweld-share-types=auto|all|none      device options, also in FATWELD_FLAGS\n"
    "  -Wl,--fatweld-managed=NAME\n"
    "  -Wl,--fatweld-grid-constant=KERNEL:N\n"
    "  -Wl,--fatweld-no-infer-grid-constant\n"
    "  -Wl,--fatweld-no-whole-objects\n"
    "  FATWELD_CACHE_DIR=DIR                        the cache of device links; empty for none\n"
    "  FATWELD_LD=bfd|gold|lld|mold|PATH            the real linker (default: bfd)\n"
    "\n"
    "Commands, each with its own --help:\n"
    "  fatweld compile COMPILER ARG...              run flang, with type-bound calls on the "
    "device\n"
    "  fatweld device IN... -o OUT                  rewrite bitcode or PTX, and compile it\n"
    "  fatweld retrofit FILE [-o OUT]               share types in a file that is already linked\n"
    "  fatweld package FILE|WHEEL|DIR [-o OUT]      keep only what the named GPUs need, "
    "compressed\n"
    "  fatweld inspect FILE...                      sum up the device code in files\n"
    "  fatweld extract FILE -o DIR                  write it out\n"
    "  fatweld diff OLD NEW                         say what grew and shrank\n"
    "  fatweld check FILE...                        say what would go wrong at run time\n"
    "  fatweld --print-ld-dir\n"
    "  fatweld --print-device-lib-dir\n"
    "  fatweld --version\n"
    "\n"
    "Exit status: 0 done, 1 refused or findings, 2 wrong usage; as the linker, the real "
    "linker's.\n";

static int run_with_syntax(Arena *arena, const Syntax *syntax, const Strings *args, Diag *diag) {
    if (strings_contain(args, "--help") || strings_contain(args, "-h"))
        return print_text(syntax->help);
    Arguments arguments;
    return arguments_read(arena, args, syntax, &arguments, diag)
               ? syntax->run(arena, &arguments, diag)
               : print_error(diag, FATWELD_WRONG_USAGE);
}

// A compiler passes over a -B folder that is not there, and would link without fatweld.
static int print_linker_folder(Arena *arena, Diag *diag) {
    const char *folder = process_own_file(arena, LINKER_FOLDER);
    if (folder_exists(folder))
        return print_text(arena_printf(arena, "%s\n", folder));
    diag_set_error(diag,
                   "%s is missing, as it is from the wheel; to link through fatweld, install "
                   "it from source or from its Debian package",
                   folder);
    return print_error(diag, FATWELD_REFUSED);
}

static int print_device_library_folder(Arena *arena, Diag *diag) {
    const char *folder = process_own_file(arena, "lib/fatweld/nvptx64");
    if (file_is_regular(arena_printf(arena, "%s/libompdevice.a", folder)))
        return print_text(arena_printf(arena, "%s\n", folder));
    diag_set_error(diag,
                   "OpenMP's device runtime is not in %s; install fatweld's Debian package, or "
                   "build it after 'make build-deps' or with LLVM_SOURCE",
                   folder);
    return print_error(diag, FATWELD_REFUSED);
}

static int run_command(Arena *arena, const char *name, const Strings *args, Diag *diag) {
    static const Syntax *const commands[] = {&check_syntax,   &device_syntax,  &diff_syntax,
                                             &extract_syntax, &inspect_syntax, &package_syntax,
                                             &retrofit_syntax};
    if (text_equal(name, "compile"))
        return compile_command(arena, args, diag);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (text_equal(name, commands[i]->name))
            return run_with_syntax(arena, commands[i], args, diag);
    if (text_equal(name, "--help") || text_equal(name, "-h") || text_equal(name, "help"))
        return print_text(help);
    if (text_equal(name, "--version"))
        return print_text("fatweld " FATWELD_VERSION "\n");
    if (text_equal(name, "--print-ld-dir"))
        return print_linker_folder(arena, diag);
    if (text_equal(name, "--print-device-lib-dir"))
        return print_device_library_folder(arena, diag);
    return *name ? print_wrong_usage(diag, "unknown command '%s'; see fatweld --help", name)
                 : print_wrong_usage(diag, "no command given; see fatweld --help");
}

static Strings arguments_from(Arena *arena, int first, int argc, char **argv) {
    Strings args = {0};
    for (int i = first; i < argc; i++)
        vec_push(arena, &args, argv[i]);
    return args;
}

int main(int argc, char **argv) {
    signals_install();
    SCOPED_ARENA(arena);
    Diag diag = printing_diag(&arena);
    const char *program = argc ? path_base_name(argv[0]) : "";
    Strings args = arguments_from(&arena, 1, argc, argv);
    if (text_equal(program, "fatweld-flang"))
        return flang_command(&arena, &args, &diag);
    if (text_equal(program, PROCESS_RELAY_NAME))
        return process_relay(&args, &diag) ? FATWELD_DONE : print_error(&diag, FATWELD_REFUSED);
    args = arguments_from(&arena, 2, argc, argv);
    return run_command(&arena, argc > 1 ? argv[1] : "", &args, &diag);
}
