// Gives one finding for the whole file, which lists the unknown kinds and the containers that hold
// them.
#include "check/unknown_code.h"

void check_unknown_code(CheckedFile *file) {
    Arena *arena = file->arena;
    Strings numbers = {0}, kinds = {0};
    Map has_kind = {0};
    vec_each (container, &file->catalog.containers) {
        bool has_unknown = false;
        vec_each (code, &(*container)->codes) {
            if (!code->is_unknown || !check_is_ever_loaded(file, *container))
                continue;
            const char *name = code_name(arena, code);
            if (!map_get(&has_kind, name))
                vec_push(arena, &kinds, name);
            map_put(arena, &has_kind, name, name);
            has_unknown = true;
        }
        if (has_unknown)
            vec_push(arena, &numbers, arena_printf(arena, "%zu", (*container)->number));
    }
    if (numbers.count)
        check_add_finding(
            file, (Finding){"unjudged", file->catalog.name,
                            arena_printf(arena, "fatweld cannot judge its %s, in %s: %s",
                                         strings_abridge(arena, &kinds),
                                         count_text(arena, numbers.count, "container"),
                                         strings_abridge(arena, &numbers)),
                            "use a later fatweld, or try it on its GPUs and add this to a baseline",
                            kinds});
}
