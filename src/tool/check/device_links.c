// nvcc -dc leaves a call to a symbol that is named after the unit, for the device link to define.
#include "check/device_links.h"

#define DEVICE_LINK_PREFIX "__cudaRegisterLinkedBinary"

void device_links_add(DeviceLinks *links, CheckedFile *file) {
    Arena *arena = file->lasting;
    AwaitedLink awaited = {.file = file};
    vec_each (symbol, &file->catalog.linked.dynamic_symbols) {
        if (!text_starts_with(symbol->name, DEVICE_LINK_PREFIX))
            continue;
        const char *name = arena_printf(arena, "%s", symbol->name);
        if (symbol->section)
            map_put(arena, &links->defined, name, name);
        else
            vec_push(arena, &awaited.symbols, name);
    }
    if (awaited.symbols.count)
        vec_push(arena, &links->awaited, awaited);
}

void device_links_check(const DeviceLinks *links) {
    vec_each (awaited, &links->awaited) {
        SCOPED_ARENA(arena);
        Strings missing = {0};
        vec_each (name, &awaited->symbols)
            if (!map_get(&links->defined, *name))
                vec_push(&arena, &missing, *name);
        strings_sort(&missing);
        if (missing.count)
            check_add_finding(
                awaited->file,
                (Finding){
                    "no-device-link", awaited->file->catalog.name,
                    arena_printf(&arena,
                                 "%s of relocatable code never had a device link, so nothing "
                                 "defines %s",
                                 count_text(&arena, missing.count, "unit"),
                                 strings_abridge(&arena, &missing)),
                    "link it with nvcc, or add the object that nvcc -dlink makes of its objects",
                    missing});
    }
}
