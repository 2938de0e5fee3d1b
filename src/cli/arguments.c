#include "base/words.h"
#include "cli/cli.h"

#include <string.h>

// Whether the list has the name, followed by exactly this.
static bool is_listed(const char *const *accepted, const char *name, const char *ending) {
    for (; *accepted; accepted++)
        if (text_after(*accepted, name) && text_equal(text_after(*accepted, name), ending))
            return true;
    return false;
}

bool arguments_read(Arena *arena, const Strings *args, const Syntax *syntax, Arguments *read,
                    Diag *diag) {
    *read = (Arguments){0};
    bool has_options_left = true;
    for (size_t i = 0; i < args->count; i++) {
        const char *arg = args->items[i];
        if (!has_options_left || arg[0] != '-') {
            vec_push(arena, &read->operands, arg);
            continue;
        }
        has_options_left = !text_equal(arg, "--");
        if (!has_options_left)
            continue;
        const char *body = text_equal(arg, "-o") ? "output" : arg + strspn(arg, "-"),
                   *equals = strchr(body, '=');
        Option option = {arena_strndup(arena, body, strcspn(body, "=")),
                         equals ? equals + 1 : NULL};
        bool takes_value = is_listed(syntax->options, option.name, "=");
        if (!takes_value && (option.value || !is_listed(syntax->options, option.name, "")))
            return fail(diag, "unknown option '--%s'; see fatweld %s --help", body, syntax->name);
        if (takes_value && !option.value && i + 1 < args->count)
            option.value = args->items[++i];
        if (takes_value && (!option.value || !*option.value))
            return fail(diag, "%.*s needs a value", (int)strcspn(arg, "="), arg);
        vec_push(arena, &read->options, option);
    }
    return true;
}

const char *arguments_value(const Arguments *arguments, const char *name) {
    const char *value = NULL;
    vec_each (option, &arguments->options)
        if (text_equal(option->name, name))
            value = option->value ? option->value : "";
    return value;
}

const char *arguments_list(Arena *arena, const Arguments *arguments, const char *name) {
    Strings values = {0};
    vec_each (option, &arguments->options)
        if (text_equal(option->name, name))
            vec_push(arena, &values, option->value);
    return values.count ? strings_join(arena, &values, ",") : NULL;
}

uint64_t arguments_flag(const Arguments *arguments, const char *name, uint64_t flag) {
    return arguments_value(arguments, name) ? flag : 0;
}

const char *arguments_device_options(Arena *arena, const Arguments *arguments) {
    static const char *const names[] = {DEVICE_OPTIONS, NULL};
    Strings words = {0};
    vec_each (option, &arguments->options)
        if (is_listed(names, option->name, option->value ? "=" : ""))
            vec_push(arena, &words,
                     option->value ? arena_printf(arena, "%s=%s", option->name, option->value)
                                   : option->name);
    return bytes_to_string(arena, words_join(arena, words.items, words.count));
}
