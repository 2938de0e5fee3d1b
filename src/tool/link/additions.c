// The object that fatweld adds to a link: the constructor table, its note and its constructors.
// It holds no code, only data and pointers into the runtime.
#include "link/additions.h"

#include "base/pieces.h"
#include "format/fatbin.h"
#include "format/offload.h"
#include "typeinfo/stored_table.h"
#include "typeinfo/table.h"

#include <fcntl.h>

uint32_t additions_define(Object *object, const char *name, size_t section) {
    return object_add_symbol(object,
                             (ObjectSymbol){.name = name,
                                            .section = section,
                                            .size = object_section_contents(object, section)->size,
                                            .is_hidden = true});
}

static size_t add_data(Object *object, const char *name, uint64_t flags, Bytes bytes) {
    size_t section = object_add_section(object, name, SHT_PROGBITS, SHF_ALLOC | flags, 8);
    buffer_add_bytes(object_section_contents(object, section), bytes);
    return section;
}

Additions additions_new(Arena *arena, const Machine *machine) {
    Additions additions = {arena, object_new(arena, machine),
                           .closing_object = object_new(arena, machine)};
    vec_push(arena, &additions.runtime_files, "runtime.o");
    return additions;
}

AddedFatbin additions_add_fatbin(Additions *additions, Bytes fatbin) {
    Object *object = additions->table_object;
    unsigned number = additions->symbols_made++;
    AddedFatbin added = {arena_printf(additions->arena, "fatweld_rt_fatbin_%u", number),
                         arena_printf(additions->arena, "fatweld_rt_wrapper_%u", number)};
    uint32_t container = additions_define(object, added.container_symbol,
                                          add_data(object, FATBIN_SECTION, 0, fatbin));
    FatbinWrapper wrapper = {.magic = FATBIN_WRAPPER_MAGIC, .version = 1};
    size_t section = add_data(object, FATBIN_WRAPPER_SECTION, SHF_WRITE,
                              (Bytes){(const uint8_t *)&wrapper, sizeof wrapper});
    object_add_relocation(object, section, offsetof(FatbinWrapper, container),
                          object_machine(object)->relocations.word, container, 0);
    additions_define(object, added.wrapper_symbol, section);
    return added;
}

const char *additions_name_place(Additions *additions, Unit *unit, const ElfSection *section,
                                 uint64_t offset) {
    const char *symbol =
        arena_printf(additions->arena, "fatweld_rt_code_%u", additions->symbols_made++);
    object_add_symbol(unit_edit(additions->arena, unit),
                      (ObjectSymbol){.name = symbol,
                                     .section = elf_section_index(&unit->elf, section),
                                     .value = offset,
                                     .is_hidden = true});
    return symbol;
}

void additions_add_constructor(Object *object, const char *function, const char *section_name) {
    size_t section =
        object_add_section(object, section_name, SHT_INIT_ARRAY, SHF_ALLOC | SHF_WRITE, 8);
    buffer_add_zeros(object_section_contents(object, section), sizeof(void *));
    uint32_t symbol = object_add_symbol(object, (ObjectSymbol){function, .is_hidden = true});
    object_add_relocation(object, section, 0, object_machine(object)->relocations.word, symbol, 0);
}

// Activation comes as soon as every unit has registered.
static void add_start_constructor(Additions *additions, const Plan *plan, bool has_openmp_image) {
    bool has_other_owner = false;
    vec_each (module, &plan->modules)
        has_other_owner |= module->owners_symbol != NULL;
    if (has_other_owner) // nvcc's constructors have no priority
        additions_add_constructor(additions->closing_object, "fatweld_rt_start", ".init_array");
    else // libomptarget gets its images at priority 101
        additions_add_constructor(additions->table_object, "fatweld_rt_start",
                                  has_openmp_image ? ".init_array.00102" : ".init_array.00001");
}

static void add_note(Object *object, uint32_t table_symbol) {
    size_t section = object_add_section(object, TABLE_NOTE_SECTION, SHT_NOTE, SHF_ALLOC, 4);
    size_t distance = table_add_note(object_section_contents(object, section));
    object_add_relocation(object, section, distance,
                          object_machine(object)->relocations.distance_32, table_symbol, 0);
}

static ObjectSymbol reference_for(const TablePointer *pointer) {
    PointerKind kind = pointer->kind;
    return (ObjectSymbol){.name = pointer->symbol,
                          .is_weak = kind == POINTER_TO_BOUND || kind == POINTER_TO_OPTIONAL,
                          .is_hidden = kind == POINTER_TO_BOUND || kind == POINTER_TO_OWN};
}

static void add_pointers(Object *object, size_t section, const TableLayout *layout) {
    vec_each (pointer, &layout->pointers)
        object_add_relocation(
            object, section, pointer->offset, object_machine(object)->relocations.word,
            object_add_symbol(object, reference_for(pointer)), (int64_t)pointer->addend);
}

uint32_t additions_add_layout(Additions *additions, const char *symbol, const TableLayout *layout) {
    Object *object = additions->table_object;
    size_t section = add_data(object, ".data.rel.ro", SHF_WRITE, buffer_bytes(&layout->bytes));
    uint32_t number = additions_define(object, symbol, section);
    add_pointers(object, section, layout);
    return number;
}

void additions_add_entries(Additions *additions, const TableLayout *entries) {
    Object *object = additions->table_object;
    size_t section =
        add_data(object, OFFLOAD_ENTRIES_SECTION, SHF_WRITE, buffer_bytes(&entries->bytes));
    object_retain_section(object, section);
    add_pointers(object, section, entries);
}

void additions_add_table(Additions *additions, const Plan *plan, bool has_openmp_image) {
    Object *object = additions->table_object;
    TableLayout table, entries;
    table_lay_out(additions->arena, plan, &table, &entries);
    add_note(object, additions_add_layout(additions, TABLE_SYMBOL, &table));
    if (entries.bytes.size)
        additions_add_entries(additions, &entries);
    // GNU ld breaks a tie by name, and this spelling of priority 0 sorts before gcc's.
    additions_add_constructor(object, "fatweld_rt_register", ".init_array.0");
    if (plan_needs_activation(plan))
        add_start_constructor(additions, plan, has_openmp_image);
}

// The note records the address at which it was linked. No relocation gives that as a plain number
// in a position-independent file, so it is written afterwards.
bool additions_complete_note(const char *path, Diag *diag) {
    SCOPED_ARENA(arena);
    MappedFile file;
    ElfFile output;
    Diag ignored = {.arena = &arena}; // the output may be /dev/null, or not ELF
    if (!file_map(&arena, path, &file, &ignored) ||
        !elf_read(&arena, file.bytes, &output, &ignored))
        return true;
    NotePlace note = stored_table_find_note(&output);
    Piece origin = piece_of_memory((Bytes){(const uint8_t *)&note.origin, sizeof note.origin});
    return !note.offset ||
           piece_write(origin, file_open(&arena, path, O_WRONLY),
                       note.offset + offsetof(TableNote, origin)) ||
           fail(diag, "%s: cannot write: %m", path);
}
