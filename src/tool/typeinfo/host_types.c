// Tells which symbols really define type info, and keeps a list of the host's that can be searched
// by name.
#include "typeinfo/host_types.h"

#include "abi/descriptor_layout.h"
#include "typeinfo/names.h"

bool defines_type_info(const ElfSymbol *symbol) {
    return symbol->section && symbol->section->header.sh_type != SHT_NOBITS &&
           type_info_kind(symbol->name) != TYPE_INFO_NONE &&
           !text_starts_with(symbol->section->name,
                             ".got"); // mold names each word after its target
}

bool defines_extension(const ElfSymbol *symbol) {
    uint64_t offset = symbol->raw.st_value - symbol->section->header.sh_addr;
    return symbol->raw.st_size == DESCRIPTOR_SIZE &&
           type_info_kind(symbol->name) == TYPE_INFO_DESCRIPTOR &&
           read_u8(&(Reader){.bytes = symbol->section->bytes}, offset + DESCRIPTOR_HAS_PARENT);
}

void host_types_add(Arena *arena, HostTypes *types, HostObject object) {
    const char *key = portable_name(arena, object.symbol);
    HostObject *known = map_get(&types->by_portable_name, key);
    if (known) {
        known->is_own |= object.is_own;
        return;
    }
    types->is_polymorphic |=
        object.is_extension || type_info_kind(object.symbol) == TYPE_INFO_BINDINGS;
    HostObject *added = arena_new(arena, HostObject);
    *added = object;
    vec_push(arena, &types->objects, added);
    map_put(arena, &types->by_portable_name, key, added);
}

const HostObject *host_types_find(const HostTypes *types, const char *device_symbol) {
    SCOPED_ARENA(arena);
    return map_get(&types->by_portable_name, portable_name(&arena, device_symbol));
}
