#include "devlink/wrapper_options.h"

#include "base/file.h"
#include "base/words.h"

#include <fcntl.h>
#include <unistd.h>

#define HOST_TRIPLE "--host-triple="

static bool is_of_no_use(const char *arg) {
    static const char *const prefixes[] = {
        HOST_TRIPLE,      "--should-extract=", "--device-compiler=",
        "--linker-path=", "--wrapper-",        "--compression-level=",
        "--device-debug", "--opt-level=",      "--offload-opt="};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (text_starts_with(arg, prefixes[i]))
            return true;
    return text_equal(arg, "--compress");
}

Strings wrapper_options_take(Arena *arena, const Strings *args, WrapperOptions *options) {
    vec_each (arg, args)
        options->stands_in |= text_starts_with(*arg, HOST_TRIPLE);
    if (!options->stands_in)
        return *args;
    Strings rest = {0};
    for (size_t i = 0; i < args->count; i++) {
        const char *arg = args->items[i];
        if (text_after(arg, "--device-linker="))
            vec_push(arena, &options->linker_args, text_after(arg, "--device-linker="));
        else if (text_after(arg, "--cuda-path="))
            options->cuda_path = text_after(arg, "--cuda-path=");
        else if (text_starts_with(arg, "--save-temps"))
            options->saves_temps = true;
        else if (text_equal(arg, "-mllvm") && i + 1 < args->count)
            vec_push(arena, &options->llvm_options, args->items[++i]);
        else if (!is_of_no_use(arg))
            vec_push(arena, &rest, arg);
    }
    return rest;
}

void wrapper_options_of_parent(Arena *arena, WrapperOptions *options) {
    Bytes line;
    int fd = file_open(arena, arena_printf(arena, "/proc/%d/cmdline", getppid()), O_RDONLY);
    if (fd < 0 || !file_read_stream(arena, fd, &line))
        return;
    Strings words = {0}, expanded;
    Reader reader = {.bytes = line};
    for (size_t at = 0; at < line.size && !reader.overrun; at += strlen(*vec_last(&words)) + 1)
        vec_push(arena, &words, read_string(&reader, at));
    if (words.count && strstr(path_base_name(words.items[0]), "clang-linker-wrapper") &&
        words_expand(arena, &words, &expanded, &(Diag){.arena = arena}))
        wrapper_options_take(arena, &expanded, options);
    options->stands_in = false;
}

// An argument may hold an equals sign itself, but a triple starts with a letter and has a hyphen.
Strings wrapper_linker_args(Arena *arena, const WrapperOptions *options, const char *triple) {
    Strings args = {0};
    vec_each (arg, &options->linker_args) {
        size_t length = strspn(*arg, "abcdefghijklmnopqrstuvwxyz0123456789_-");
        bool has_triple = **arg != '-' && (*arg)[length] == '=' && memchr(*arg, '-', length);
        if (!has_triple)
            vec_push(arena, &args, *arg);
        else if (strncmp(*arg, triple, strcspn(triple, "-") + 1) == 0)
            vec_push(arena, &args, *arg + length + 1);
    }
    return args;
}
