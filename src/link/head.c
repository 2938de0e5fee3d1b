// The object that fatweld adds to a link: the constructor table, its note and its constructors.
// It holds no code, only data and pointers into the runtime.
#include "elf/machine.h"
#include "format/fatbin.h"
#include "link/steps.h"
#include "share/table.h"

enum {
    REGISTER_PRIORITY = 0,
    START_PRIORITY = 1,
    AFTER_OPENMP_PRIORITY = 102, // libomptarget gets its images at 101
};

static uint32_t define(Object *head, const char *name, size_t section) {
    return object_add_symbol(head,
                             (ObjectSymbol){.name = name,
                                            .section = section,
                                            .size = object_section_contents(head, section)->size,
                                            .is_hidden = true});
}

static size_t add_data(Object *head, const char *name, uint64_t flags, Bytes bytes) {
    size_t section = object_add_section(head, name, SHT_PROGBITS, SHF_ALLOC | flags, 8);
    buffer_add_bytes(object_section_contents(head, section), bytes);
    return section;
}

const char *head_add_fatbin(Link *link, Bytes fatbin) {
    Object *head = link->head;
    uint32_t container =
        define(head, "fatweld_rt_fatbin", add_data(head, FATBIN_SECTION, 0, fatbin));
    FatbinWrapper wrapper = {.magic = FATBIN_WRAPPER_MAGIC, .version = 1};
    size_t section = add_data(head, FATBIN_WRAPPER_SECTION, SHF_WRITE,
                              (Bytes){(const uint8_t *)&wrapper, sizeof wrapper});
    object_add_relocation(head, section, offsetof(FatbinWrapper, container), HOST_RELOCATION_WORD,
                          container, 0);
    const char *symbol = "fatweld_rt_fatbin_wrapper";
    define(head, symbol, section);
    return symbol;
}

static void add_constructor(Link *link, const char *function, unsigned priority) {
    size_t section =
        object_add_section(link->head, arena_printf(link->arena, ".init_array.%05u", priority),
                           SHT_INIT_ARRAY, SHF_ALLOC | SHF_WRITE, 8);
    buffer_add_zeros(object_section_contents(link->head, section), sizeof(void *));
    uint32_t symbol = object_add_symbol(link->head, (ObjectSymbol){function, .is_hidden = true});
    object_add_relocation(link->head, section, 0, HOST_RELOCATION_WORD, symbol, 0);
}

static void add_note(Object *head, uint32_t table_symbol) {
    size_t section = object_add_section(head, ".note.fatweld", SHT_NOTE, SHF_ALLOC, 4);
    Buffer *contents = object_section_contents(head, section);
    Elf64_Nhdr header = {sizeof TABLE_NOTE_NAME, sizeof(TableNote), TABLE_NOTE_TYPE};
    buffer_add(contents, &header, sizeof header);
    buffer_add_c_string(contents, TABLE_NOTE_NAME);
    size_t at = buffer_align(contents, 4);
    buffer_add(contents, &(TableNote){.version = TABLE_VERSION}, sizeof(TableNote));
    object_add_relocation(head, section, at + offsetof(TableNote, table_distance),
                          HOST_RELOCATION_RELATIVE_32, table_symbol, 0);
}

static ObjectSymbol reference_for(const TablePointer *pointer) {
    PointerKind kind = pointer->kind;
    return (ObjectSymbol){.name = pointer->symbol,
                          .is_weak = kind == POINTER_TO_BOUND || kind == POINTER_TO_OPTIONAL,
                          .is_hidden = kind == POINTER_TO_BOUND || kind == POINTER_TO_OWN};
}

void head_add_table(Link *link) {
    Object *head = link->head;
    TableLayout table = table_lay_out(link->arena, &link->plan);
    size_t section = add_data(head, ".data.rel.ro", SHF_WRITE, buffer_bytes(&table.bytes));
    add_note(head, define(head, TABLE_SYMBOL, section));
    vec_each (pointer, &table.pointers)
        object_add_relocation(head, section, pointer->offset, HOST_RELOCATION_WORD,
                              object_add_symbol(head, reference_for(pointer)),
                              (int64_t)pointer->addend);

    add_constructor(link, "fatweld_rt_register", REGISTER_PRIORITY);
    if (plan_needs_activation(&link->plan))
        add_constructor(link, "fatweld_rt_start",
                        link->has_openmp_image ? AFTER_OPENMP_PRIORITY : START_PRIORITY);
}
