// A retrofit has no linker, so it resolves the table's pointers itself. A name is either a place
// that the retrofit has defined, or a symbol of the file. A symbol is resolved as the file's own
// code has it: directly, or through the loader if another file may interpose it.
#include "retrofit/places.h"

#include "abi/descriptor_layout.h"

const char *places_new_name(Places *places) {
    const char *name = arena_printf(places->edit->arena, "place %zu", places->addresses.count);
    places_define(places, name, 0);
    return name;
}

void places_define(Places *places, const char *name, uint64_t address) {
    uint64_t *stored = arena_new(places->edit->arena, uint64_t);
    *stored = address;
    map_put(places->edit->arena, &places->addresses, name, stored);
}

static void note_section(const Linked *file, uint64_t address, bool *holds_types) {
    const ElfSection *section = linked_section_at(file, address);
    if (section)
        holds_types[elf_section_index(&file->elf, section)] = true;
}

// CUDA refuses to copy a variable that lies only partly in registered pages, so a registration must
// not end inside a section. Registering whole sections also works in a stripped file, where not
// every piece of type info can be found.
void places_plan_type_info(Places *places, Plan *plan) {
    const Linked *file = places->edit->file;
    bool *holds_types = arena_array(places->edit->arena, bool, file->elf.sections.count);
    vec_each (word, &file->words)
        places->types_are_interposable |=
            word->pointer.symbol &&
            defines_type_info(&file->dynamic_symbols.items[word->pointer.symbol]);
    vec_each (object, &places->types->host.objects)
        note_section(file, (*object)->address, holds_types);
    vec_each (type, &places->types->unnamed) {
        note_section(file, type->address, holds_types);
        note_section(file, linked_target(file, type->address + DESCRIPTOR_NAME), holds_types);
    }
    vec_each (section, &file->elf.sections) {
        const Elf64_Shdr *header = &section->header;
        if (text_equal(section->name, TYPE_INFO_SECTION) ||
            text_equal(section->name, MAP_TYPES_SECTION)) {
            Arena *arena = places->edit->arena;
            places_define(places, arena_printf(arena, "__start_%s", section->name),
                          header->sh_addr);
            places_define(places, arena_printf(arena, "__stop_%s", section->name),
                          header->sh_addr + header->sh_size);
        } else if (holds_types[elf_section_index(&file->elf, section)]) {
            const char *name = map_get(&places->addresses, section->name) ? places_new_name(places)
                                                                          : section->name;
            places_define(places, name, header->sh_addr);
            plan_object(plan, name, header->sh_size);
        }
    }
}

// Whether the file's own code reaches this symbol through a dynamic relocation. If it has none, the
// linker has bound it to its own copy. The linker treats all type info alike, so one relocation for
// any piece of it speaks for the rest.
static bool is_left_to_loader(const Places *places, uint32_t symbol) {
    const Linked *file = places->edit->file;
    if (type_info_kind(file->dynamic_symbols.items[symbol].name))
        return places->types_are_interposable;
    vec_each (word, &file->words)
        if (word->pointer.symbol == symbol)
            return true;
    return false;
}

// Points at a symbol as the file's own code would. The pointer is null if the file neither defines
// the symbol nor can import it.
static Pointer find_symbol(const Places *places, const char *name) {
    const Linked *file = places->edit->file;
    const HostObject *type = host_types_find(&places->types->host, name);
    const ElfSymbol *definition = type ? NULL : linked_definition(file, name);
    uint64_t address = type ? type->address : definition ? definition->raw.st_value : 0;
    if (!address)
        return (Pointer){.symbol =
                             file->is_static ? 0 : editor_import(places->edit->editor, name, true)};
    uint32_t exported = file->is_library ? linked_dynamic_symbol(file, name) : 0;
    return exported && is_left_to_loader(places, exported) ? (Pointer){.symbol = exported}
                                                           : (Pointer){.offset = address};
}

static Pointer resolve(const Places *places, const TablePointer *pointer) {
    const uint64_t *place = map_get(&places->addresses, pointer->symbol);
    if (place)
        return (Pointer){.offset = *place + pointer->addend};
    if (pointer->kind == POINTER_TO_BOUND)
        return (Pointer){0};
    const char *real = text_after(pointer->symbol, "__real_");
    return find_symbol(places, real ? real : pointer->symbol);
}

void places_set_pointers(const Places *places, uint64_t address, const TableLayout *layout) {
    vec_each (symbolic, &layout->pointers) {
        Pointer pointer = resolve(places, symbolic);
        if (pointer.symbol || pointer.offset)
            editor_set_pointer(places->edit->editor, address + symbolic->offset, pointer);
    }
}
