// Reads a command's options and operands with getopt_long, from the list in its Syntax.
//
// Unlike getopt_long's custom, an option may not be abbreviated, since a new option could then
// break a script.
#include "base/words.h"
#include "cli/cli.h"

#include <getopt.h>
#include <string.h>

// Whether the list has the name, followed by exactly this.
static bool is_listed(const char *const *accepted, const char *name, const char *ending) {
    for (; *accepted; accepted++)
        if (text_after(*accepted, name) && text_equal(text_after(*accepted, name), ending))
            return true;
    return false;
}

static struct option *getopt_table(Arena *arena, const Syntax *syntax) {
    struct option *table = arena_array(arena, struct option, COUNT_OF(syntax->options) + 1);
    for (size_t i = 0; syntax->options[i]; i++) {
        const char *listed = syntax->options[i];
        table[i].name = arena_strndup(arena, listed, strcspn(listed, "="));
        table[i].has_arg = strchr(listed, '=') ? required_argument : no_argument;
    }
    return table;
}

// Whether getopt_long has read this word as one of the command's options, under its full name.
static bool is_known(const Syntax *syntax, const char *word) {
    SCOPED_ARENA(arena);
    const char *name = text_starts_with(word, "-o") ? "output" : text_after(word, "--");
    name = name ? arena_strndup(&arena, name, strcspn(name, "=")) : "";
    return is_listed(syntax->options, name, "") || is_listed(syntax->options, name, "=");
}

bool arguments_read(Arena *arena, const Strings *args, const Syntax *syntax, Arguments *read,
                    Diag *diag) {
    enum {
        OPERAND = 1,
        LACKS_VALUE = ':',
        UNKNOWN = '?',
    };
    *read = (Arguments){0};
    const struct option *table = getopt_table(arena, syntax);
    Strings words = {0};
    vec_push(arena, &words, syntax->name);
    strings_add_array(arena, &words, args->items, args->count);
    int count = (int)words.count;
    while (optind < count) {
        const char *word = words.items[optind];
        int index = 0;
        int kind = getopt_long(count, (char *const *)words.items, "-:o:", table, &index);
        if (kind == -1)
            break;
        if (kind == OPERAND) {
            vec_push(arena, &read->operands, word);
            continue;
        }
        if (kind == UNKNOWN || !is_known(syntax, word))
            return fail(diag, "unknown option '%s'; see fatweld %s --help", word, syntax->name);
        if (kind == LACKS_VALUE || (optarg && !*optarg))
            return fail(diag, "%.*s needs a value", (int)strcspn(word, "="), word);
        vec_push(arena, &read->options,
                 (Option){kind == 'o' ? "output" : table[index].name, optarg});
    }
    strings_add_array(arena, &read->operands, words.items + optind, (size_t)(count - optind));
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
                     arena_printf(arena, "--%s%s%s", option->name, option->value ? "=" : "",
                                  option->value ? option->value : ""));
    return bytes_to_string(arena, words_join(arena, words.items, words.count));
}
