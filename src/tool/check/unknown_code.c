// Gives one finding for the whole file, which lists the unknown kinds and the containers that hold
// them; and one if a flang that fatweld does not know made any of its OpenMP code.
#include "check/unknown_code.h"

#include "format/flang_releases.h"
#include "format/offload.h"

static void check_compiler(CheckedFile *file) {
    unsigned newest = 0;
    vec_each (host, &file->catalog.hosts) {
        unsigned release = flang_that_made(&host->elf);
        bool has_images = false;
        vec_each (section, &host->elf.sections)
            has_images |= text_starts_with(section->name, OFFLOAD_SECTION);
        newest = has_images && release > newest ? release : newest;
    }
    if (!flang_is_later(newest))
        return;
    Strings names = {0};
    vec_push(file->arena, &names, arena_printf(file->arena, "flang %u", newest));
    check_add_finding(
        file,
        (Finding){"unjudged", file->catalog.name,
                  arena_printf(file->arena,
                               "fatweld cannot judge the maps and types of code from %s",
                               names.items[0]),
                  arena_printf(file->arena, "use a later fatweld, or compile it with flang %u",
                               flang_newest_known()->number),
                  names});
}

void check_unknown_code(CheckedFile *file) {
    check_compiler(file);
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
