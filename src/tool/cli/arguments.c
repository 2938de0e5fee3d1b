// Reads a command's options and operands with getopt_long, from the list in its Syntax.
//
// Two things differ from getopt_long's custom. An option may have any number of dashes, which
// scripts may rely on. It may not be abbreviated, since a new option could then break a script.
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

// Operands, and the "--" that ends the options, stay as they are.
static const char *with_two_dashes(Arena *arena, const char *arg) {
    if (arg[0] != '-' || text_equal(arg, "--"))
        return arg;
    const char *body = text_equal(arg, "-o") ? "output" : arg + strspn(arg, "-");
    return *body ? arena_printf(arena, "--%s", body) : "--="; // dashes alone name no option
}

static bool is_full_name(const struct option *table, const char *spelling) {
    for (; table->name; table++) {
        const char *rest = text_after(spelling + strlen("--"), table->name);
        if (rest && (!*rest || *rest == '='))
            return true;
    }
    return false;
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
        // Each word is respelt only when its turn comes, because a value may start with a dash too.
        const char *given = words.items[optind], *spelling = with_two_dashes(arena, given);
        words.items[optind] = spelling;
        int index = 0;
        int kind = getopt_long(count, (char *const *)words.items, "-:", table, &index);
        if (kind == -1)
            break;
        if (kind == OPERAND) {
            vec_push(arena, &read->operands, given);
            continue;
        }
        if (kind == UNKNOWN || !is_full_name(table, spelling))
            return fail(diag, "unknown option '--%s'; see fatweld %s --help",
                        text_equal(given, "-o") ? "output" : given + strspn(given, "-"),
                        syntax->name);
        if (kind == LACKS_VALUE || (optarg && !*optarg))
            return fail(diag, "%.*s needs a value", (int)strcspn(given, "="), given);
        vec_push(arena, &read->options, (Option){table[index].name, optarg});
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
                     option->value ? arena_printf(arena, "%s=%s", option->name, option->value)
                                   : option->name);
    return bytes_to_string(arena, words_join(arena, words.items, words.count));
}
