// Splits the arguments into options and inputs, by a list of the options that take a value. Options
// that fatweld has no use for are passed on without being understood. Those whose effect depends on
// their position, such as -Bstatic, are recorded with each input.
#include "link/line.h"

#include "base/file.h"
#include "base/words.h"

#include <string.h>

#define OWN_PREFIX "--fatweld-"

// Options of the four linkers whose value may be the next argument, which is then no input.
// clang-format off
static const char *const options_with_value[] = {
    "a", "A", "architecture", "audit", "auxiliary", "b", "c", "call-graph-ordering-file", "defsym",
    "default-script", "depaudit", "dependency-file", "dT", "dynamic-linker", "dynamic-list", "e",
    "entry", "exclude-libs", "export-dynamic-symbol", "export-dynamic-symbol-list", "f", "F",
    "filter", "fini", "format", "G", "h", "hash-style", "I", "image-base", "init", "just-symbols",
    "l", "L", "library", "library-path", "m", "Map", "mllvm", "o", "O", "oformat", "out-implib",
    "output", "P", "plugin", "plugin-opt", "R", "reproduce", "require-defined",
    "retain-symbols-file", "rpath", "rpath-link", "script", "section-ordering-file",
    "section-start", "soname", "symbol-ordering-file", "sysroot", "T", "Tbss", "Tdata",
    "Tldata-segment", "Trodata-segment", "why-extract",
    "trace-symbol", "Ttext", "Ttext-segment", "u", "undefined", "version-script", "wrap", "y", "Y",
    "z"};
// clang-format on

typedef struct {
    const char *name;  // without dashes; null for an input
    const char *value; // or the input's path
    size_t first_arg, arg_count;
} Option;

typedef VEC(Option) Options;

// Whether the option has one of these names.
#define is(option, ...)                                                                            \
    ((option)->name && text_is_one_of((option)->name, ((const char *[]){__VA_ARGS__})))

static Option read_option(Arena *arena, const Strings *args, size_t index) {
    const char *arg = args->items[index];
    Option option = {.value = arg, .first_arg = index, .arg_count = 1};
    if (arg[0] != '-')
        return option;
    bool is_long = arg[1] == '-';
    const char *body = arg + 1 + is_long;
    size_t length = strcspn(body, "=");
    option.name = arena_strndup(arena, body, length);
    option.value = body + length + (body[length] == '=');

    bool is_known = text_is_one_of(option.name, options_with_value);
    // As in -lm or -Lfolder, but not -Ttext or -oformat.
    bool has_joined_value =
        !is_long && *body && body[1] && strchr("lLoT", *body) && (!is_known || length == 1);
    if (has_joined_value) {
        option.name = arena_strndup(arena, body, 1);
        option.value = body + 1;
    } else if (!is_long && *body == 'm' && machine_of_emulation(body + 1)) {
        option.name = "m";
        option.value = body + 1;
    } else if (is_known && !body[length] && index + 1 < args->count) {
        option.value = args->items[index + 1];
        option.arg_count = 2;
    }
    return option;
}

// The options that apply only to the inputs after them.
typedef struct {
    bool is_static, is_lazy, is_raw_data;
} Position;

typedef VEC(Position) Positions;

static void move_position(Arena *arena, const Option *option, Positions *stack) {
    Position now = *vec_last(stack);
    if (is(option, "push-state"))
        vec_push(arena, stack, now);
    else if (is(option, "pop-state") && stack->count > 1)
        stack->count--;
    else if (is(option, "Bstatic", "static", "dn", "non_shared", "N", "omagic", "n", "nmagic"))
        vec_last(stack)->is_static = true;
    else if (is(option, "Bdynamic", "dy", "call_shared"))
        vec_last(stack)->is_static = false;
    else if (is(option, "start-lib", "end-lib"))
        vec_last(stack)->is_lazy = is(option, "start-lib");
    else if (is(option, "b", "format"))
        vec_last(stack)->is_raw_data = text_equal(option->value, "binary");
}

const char *link_line_in_sysroot(Arena *arena, const LinkLine *line, const char *path) {
    const char *inside = text_after(path, "=");
    inside = inside ? inside : text_after(path, "$SYSROOT");
    return inside ? arena_printf(arena, "%s%s", line->sysroot, inside) : path;
}

bool link_line_strips(const char *arg) {
    static const char *const names[] = {"s", "strip-all", "x", "discard-all"};
    return arg[0] == '-' && text_is_one_of(arg + strspn(arg, "-"), names);
}

static void find_inputs(Arena *arena, const Options *options, LinkLine *line) {
    Positions stack = {0};
    vec_push(arena, &stack, (Position){0});
    vec_each (option, options) {
        move_position(arena, option, &stack);
        Position position = *vec_last(&stack);
        InputKind kind = is(option, "l", "library")  ? INPUT_LIBRARY
                         : is(option, "T", "script") ? INPUT_SCRIPT_OPTION
                                                     : INPUT_PATH;
        if (is(option, "L", "library-path"))
            vec_push(arena, &line->folders, link_line_in_sysroot(arena, line, option->value));
        else if ((kind != INPUT_PATH || !option->name) && !position.is_raw_data)
            vec_push(arena, &line->inputs,
                     (LineInput){option->value, kind, option->first_arg, option->arg_count,
                                 position.is_static, position.is_lazy});
    }
}

// These apply wherever they stand.
static void find_settings(Arena *arena, const Options *options, LinkLine *line) {
    line->output = "a.out";
    line->sysroot = "";
    vec_each (option, options) {
        if (is(option, "o", "output"))
            line->output = option->value;
        else if (is(option, "sysroot"))
            line->sysroot = option->value;
        else if (is(option, "m"))
            line->machine = machine_of_emulation(option->value);
        else if (is(option, "wrap"))
            vec_push(arena, &line->wrapped, option->value);
        else if (is(option, "Map", "why-extract", "print-archive-stats", "print-symbol-counts"))
            vec_push(arena, &line->reports, option->value);
        else if (is(option, "dependency-file"))
            line->dependency_file = option->value;
        line->has_own_layout |= is(option, "T", "script", "dT", "default-script");
        line->ignores_built_in_folders |= is(option, "nostdlib");
        line->is_shared |= is(option, "shared", "Bshareable");
        line->is_pie =
            is(option, "pie", "pic-executable") || (line->is_pie && !is(option, "no-pie"));
        line->is_relocatable |= is(option, "r", "relocatable", "i", "Ur");
    }
    // GNU ld takes a folder for a map, and % for the output's name.
    vec_each (report, &line->reports) {
        if (folder_exists(*report))
            *report = arena_printf(arena, "%s/%s.map", *report, path_base_name(line->output));
        else if (text_ends_with(*report, "%"))
            *report =
                text_replace(arena, *report, "%", arena_printf(arena, "%s.map", line->output));
        else
            *report = text_replace(arena, *report, "%", line->output);
    }
}

static bool take_own_options(Arena *arena, const Strings *args, LinkLine *line, Diag *diag) {
    if (!device_options_from_environment(arena, &line->options, diag))
        return false;
    vec_each (arg, args) {
        const char *own = text_after(*arg, OWN_PREFIX);
        line->had_own_options |= own != NULL;
        if (!own)
            vec_push(arena, &line->args, *arg);
        else if (!device_option_set(arena, &line->options, own, diag))
            return fail_in(diag, *arg);
    }
    return true;
}

bool link_line_read(Arena *arena, const Strings *args, LinkLine *line, Diag *diag) {
    *line = (LinkLine){0};
    vec_each (arg, args)
        line->had_response_file |= **arg == '@';
    Strings expanded;
    if (!words_expand(arena, args, &expanded, diag))
        return false;
    expanded = wrapper_options_take(arena, &expanded, &line->wrapper);
    line->is_wrong_usage = !take_own_options(arena, &expanded, line, diag);
    if (line->is_wrong_usage)
        return false;

    Options options = {0};
    for (size_t i = 0; i < line->args.count; i += vec_last(&options)->arg_count)
        vec_push(arena, &options, read_option(arena, &line->args, i));
    find_settings(arena, &options, line);
    find_inputs(arena, &options, line);
    return true;
}
