#include "compile/snippets.h"

#include <assert.h>

extern const char snippets_text[] __attribute__((visibility("hidden")));
__asm__(".pushsection .rodata\n"
        "snippets_text: .incbin \"src/tool/compile/snippets.mlir\"\n"
        ".byte 0\n"
        ".popsection");

static const char *argument_for(Bytes name, const Strings *parameters,
                                const char *const *arguments) {
    for (size_t i = 0; i < parameters->count && arguments[i]; i++)
        if (bytes_equal(name, parameters->items[i]))
            return arguments[i];
    abort();
}

const char *snippet_fill(Mlir *unit, const char *const *name_and_arguments) {
    SCOPED_ARENA(arena);
    const char *head = arena_printf(&arena, "\n%s(", name_and_arguments[0]),
               *at = strstr(snippets_text, head), *fresh = mlir_new_value(unit);
    assert(at);
    at += strlen(head);
    Strings parameters = strings_split(&arena, arena_strndup(&arena, at, strcspn(at, ")")), ", ");
    Buffer text = {.arena = unit->arena};
    for (at = strchr(at, '\n'); *at != '\n' || at[1] == ' '; at++) {
        if (*at == '$') {
            Bytes name = {(const uint8_t *)at + 1, strspn(at + 1, "abcdefghijklmnopqrstuvwxyz_")};
            buffer_printf(&text, "%s", argument_for(name, &parameters, name_and_arguments + 1));
            at += name.size;
        } else if (text_starts_with(at, "%.")) {
            buffer_printf(&text, "%s_", fresh);
            at++;
        } else {
            buffer_add(&text, at, 1);
        }
    }
    buffer_add(&text, "\n", 1);
    return buffer_text(&text);
}
