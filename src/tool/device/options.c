// Options arrive from a command line, from the linker's line and from FATWELD_FLAGS, each with its
// own prefix. All are reduced to NAME or NAME=VALUE, checked here, and kept in that form for the
// worker.
#include "device/options.h"

#include "base/words.h"

#include <string.h>

bool device_option_takes_value(const char *name) {
    static const char *const names[] = {"managed", "grid-constant", "share-types"};
    return text_is_one_of(name, names);
}

static bool add_grid_constant(Arena *arena, DeviceOptions *options, const char *value, Diag *diag) {
    const char *colon = strrchr(value, ':');
    GridConstant request = {0};
    if (!colon || colon == value || !text_to_unsigned(colon + 1, &request.parameter) ||
        request.parameter == 0)
        return fail(diag, "--grid-constant takes KERNEL:N, with N counted from 1, not '%s'", value);
    request.kernel = arena_strndup(arena, value, (size_t)(colon - value));
    vec_push(arena, &options->grid_constants, request);
    return true;
}

bool device_option_set(Arena *arena, DeviceOptions *options, const char *option, Diag *diag) {
    vec_push(arena, &options->as_given, option);
    size_t name_length = strcspn(option, "=");
    const char *name = arena_strndup(arena, option, name_length);
    const char *value = option + name_length + (option[name_length] == '=');
    if (text_equal(option, "no-infer-grid-constant")) {
        options->no_infer_grid_constant = true;
        return true;
    }
    if (text_equal(option, "no-whole-objects")) {
        options->no_whole_objects = true;
        return true;
    }
    if (!device_option_takes_value(name))
        return fail(diag, "unknown option '--%s'; see fatweld --help", option);
    if (!*value)
        return fail(diag, "--%s needs a value", name);
    if (text_equal(name, "grid-constant"))
        return add_grid_constant(arena, options, value, diag);
    if (text_equal(name, "share-types"))
        return share_mode_parse(value, &options->share) ||
               fail(diag, "--share-types takes auto, all or none, not '%s'", value);
    strings_add_new(arena, &options->managed, value);
    return true;
}

bool device_option_take(Arena *arena, DeviceOptions *options, const Strings *words, size_t *next,
                        Diag *diag) {
    const char *word = words->items[(*next)++], *option = text_after(word, "-Wl,--fatweld-");
    option = option ? option : text_after(word, "--");
    if (!option)
        return fail(diag, "unknown option '%s'; see fatweld --help", word);
    if (device_option_takes_value(option) && *next < words->count)
        option = arena_printf(arena, "%s=%s", option, words->items[(*next)++]);
    return device_option_set(arena, options, option, diag);
}

bool device_options_parse(Arena *arena, const char *text, DeviceOptions *options, Diag *diag) {
    Strings words = words_split(arena, bytes_of_string(text ? text : ""));
    for (size_t next = 0; next < words.count;)
        if (!device_option_take(arena, options, &words, &next, diag))
            return false;
    return true;
}

bool device_options_from_environment(Arena *arena, DeviceOptions *options, Diag *diag) {
    return device_options_parse(arena, getenv("FATWELD_FLAGS"), options, diag) ||
           fail_in(diag, "FATWELD_FLAGS");
}
