// Collects a linked file's type info from its symbols, and reads its binding tables by following
// their pointers to named functions. If the file is stripped, or names no descriptor,
// unnamed_types.c searches its data as well.
#include "typeinfo/linked_types.h"

#include "abi/descriptor_layout.h"

typedef VEC(const ElfSymbol *) Functions;

static int compare_addresses(const void *left, const void *right) {
    return ORDER((*(const ElfSymbol *const *)left)->raw.st_value,
                 (*(const ElfSymbol *const *)right)->raw.st_value);
}

static const ElfSymbols *best_symbols(const Linked *file) {
    return file->symbols.count ? &file->symbols : &file->dynamic_symbols;
}

static Functions functions_by_address(Arena *arena, const Linked *file) {
    Functions functions = {0};
    vec_each (symbol, best_symbols(file))
        if (symbol->raw.st_value && ELF64_ST_TYPE(symbol->raw.st_info) == STT_FUNC)
            vec_push(arena, &functions, symbol);
    vec_sort(&functions, compare_addresses);
    return functions;
}

// The name of the procedure that this word points at. It is "" for a deferred binding, and null if
// the name was stripped.
static const char *procedure_at(const Linked *file, const Functions *functions, uint64_t word) {
    Pointer pointer = linked_pointer(file, word);
    if (pointer.symbol)
        return file->dynamic_symbols.items[pointer.symbol].name;
    if (!pointer.offset)
        return "";
    const ElfSymbol *key = &(ElfSymbol){.raw.st_value = pointer.offset};
    const ElfSymbol **found = functions->count ? bsearch(&key, functions->items, functions->count,
                                                         sizeof key, compare_addresses)
                                               : NULL;
    return found ? (*found)->name : NULL;
}

static void add_bindings(Arena *arena, const Linked *file, const Functions *functions,
                         const ElfSymbol *symbol, LinkedTypes *types) {
    HostTable table = {.symbol = symbol};
    uint64_t size = linked_bytes(file, symbol->raw.st_value, symbol->raw.st_size).size;
    for (uint64_t number = 0; number < size / BINDING_SIZE; number++) {
        uint64_t at = symbol->raw.st_value + number * BINDING_SIZE;
        const char *procedure = procedure_at(file, functions, at);
        types->lacks_procedure_names |= !procedure;
        if (procedure && *procedure)
            vec_push(
                arena, &table.bindings,
                (HostBinding){number, linked_type_text(arena, file, at + BINDING_NAME), procedure});
    }
    types->has_bindings = true;
    vec_push(arena, &types->bindings.tables, table);
}

LinkedTypes linked_types_read(Arena *arena, const Catalog *catalog) {
    const Linked *file = &catalog->linked;
    LinkedTypes types = {0};
    Functions functions = {0};
    Addresses named = {0};
    vec_each (symbol, best_symbols(file)) {
        if (!defines_type_info(symbol) || host_types_find(&types.host, symbol->name))
            continue;
        host_types_add(arena, &types.host,
                       (HostObject){symbol->name, symbol->raw.st_size, true, symbol->raw.st_value,
                                    defines_extension(symbol)});
        if (type_info_kind(symbol->name) == TYPE_INFO_DESCRIPTOR)
            vec_push(arena, &named, symbol->raw.st_value);
        if (type_info_kind(symbol->name) != TYPE_INFO_BINDINGS)
            continue;
        functions = functions.count ? functions : functions_by_address(arena, file);
        add_bindings(arena, file, &functions, symbol, &types);
    }
    vec_each (symbol, &file->dynamic_symbols)
        if (symbol->raw.st_shndx == SHN_UNDEF &&
            type_info_kind(symbol->name) == TYPE_INFO_DESCRIPTOR)
            host_types_add(arena, &types.host, (HostObject){symbol->name, .size = DESCRIPTOR_SIZE});

    addresses_sort(&named);
    vec_each (section, &file->elf.sections)
        if (linked_holds_data(section) && (!file->symbols.count || !named.count))
            linked_types_scan(arena, catalog, section, &named, &types);
    return types;
}

bool linked_types_exist(const LinkedTypes *types) {
    return types->host.objects.count || types->unnamed.count;
}

const char *linked_type_text(Arena *arena, const Linked *file, uint64_t c_descriptor) {
    return bytes_to_string(arena,
                           linked_bytes(file, linked_target(file, c_descriptor),
                                        linked_word(file, c_descriptor + C_DESCRIPTOR_LENGTH)));
}

uint64_t linked_type_parent(const Linked *file, uint64_t descriptor) {
    Reader reader = {.bytes = linked_bytes(file, descriptor, DESCRIPTOR_SIZE)};
    return read_u8(&reader, DESCRIPTOR_HAS_PARENT)
               ? linked_target(file, linked_target(file, descriptor + DESCRIPTOR_COMPONENTS) +
                                         COMPONENT_TYPE)
               : 0;
}
