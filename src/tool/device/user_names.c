// Compares a name with symbols by how flang and clang would mangle it. Fortran names ignore case,
// and match in any module.
#include "device/user_names.h"

#include <ctype.h>
#include <string.h>

static bool is_mangling_of(Arena *arena, const char *symbol, const char *name, bool is_kernel) {
    if (text_starts_with(symbol, "_Q")) {
        char *lower_case = arena_printf(arena, "%c%s", is_kernel ? 'P' : 'E', name);
        for (char *c = lower_case + 1; *c; c++)
            *c = (char)tolower((unsigned char)*c);
        return text_ends_with(symbol, lower_case);
    }
    // The L means a static.
    return text_starts_with(symbol, arena_printf(arena, "_Z%zu%s", strlen(name), name)) ||
           text_starts_with(symbol, arena_printf(arena, "_ZL%zu%s", strlen(name), name));
}

bool user_name_find(const char *name, const Strings *symbols, bool is_kernel, const char **symbol,
                    Diag *diag) {
    *symbol = name;
    if (strings_contain(symbols, name))
        return true;
    SCOPED_ARENA(arena);
    Strings matches = {0};
    vec_each (candidate, symbols)
        if (is_mangling_of(&arena, *candidate, name, is_kernel))
            strings_add_new(&arena, &matches, *candidate);
    *symbol = matches.count ? matches.items[0] : NULL;
    return matches.count <= 1 || fail(diag, "%s could mean %s; give one of these symbols", name,
                                      strings_join(&arena, &matches, " or "));
}

bool user_name_is_missing(const char *name, bool is_kernel, Diag *diag) {
    return fail(diag, "it has no device %s named %s; check the spelling",
                is_kernel ? "kernel" : "variable", name);
}
