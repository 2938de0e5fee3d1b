// Finds fatweld's note in a linked file, follows it to the constructor table, and reads the table
// by the offsets in table_format.h. Its pointers are followed through the file's relocations, and
// each array is checked to lie inside the file.
#include "typeinfo/stored_table.h"

#include "abi/table_format.h"

// A TABLE_ARRAY. It is empty, and the table damaged, if its items lie outside the file.
typedef struct {
    uint64_t first, count;
} Array;

static Array read_array(const Linked *file, uint64_t at, size_t item_size, bool *is_damaged) {
    Array array = {linked_target(file, at), linked_word(file, at + sizeof(void *))};
    if (!array.count || (array.count <= UINT32_MAX &&
                         linked_bytes(file, array.first, array.count * item_size).size))
        return array;
    *is_damaged = true;
    return (Array){0};
}

static StoredImage read_image(Arena *arena, const Linked *file, uint64_t at, Array objects,
                              bool *is_damaged) {
    StoredImage image = {.record = at,
                         .start = linked_target(file, at + offsetof(TableImage, start))};
    Array edits = read_array(file, at + offsetof(TableImage, edits), sizeof(TableEdit), is_damaged);
    Reader reader = {.bytes = linked_bytes(file, edits.first, edits.count * sizeof(TableEdit))};
    for (uint64_t i = 0; i < edits.count; i++) {
        uint32_t object = read_u32(&reader, i * sizeof(TableEdit) + offsetof(TableEdit, object));
        uint64_t name = objects.first + object * sizeof(TableObject) + offsetof(TableObject, name);
        *is_damaged |= object >= objects.count;
        strings_add_new(arena, &image.patched, linked_string(file, linked_target(file, name)));
    }
    return image;
}

static bool read_table(Arena *arena, const Linked *file, uint64_t at, StoredTable *table) {
    Reader header = {.bytes = linked_bytes(file, at, offsetof(Table, map_types))};
    bool is_damaged = read_u32(&header, offsetof(Table, version)) != table->version;
    table->registers_types = read_u32(&header, offsetof(Table, flags)) & TABLE_GPU_READS_TYPES;
    table->mends_maps = read_u32(&header, offsetof(Table, flags)) & TABLE_MENDS_MAPS;
    table->translates_calls =
        table->version == 1 ? read_u64(&header, offsetof(Table, openmp_pins.count)) != 0
                            : read_u32(&header, offsetof(Table, flags)) & TABLE_TRANSLATES_CALLS;
    Array objects =
              read_array(file, at + offsetof(Table, objects), sizeof(TableObject), &is_damaged),
          images = read_array(file, at + offsetof(Table, images), sizeof(TableImage), &is_damaged),
          modules =
              read_array(file, at + offsetof(Table, modules), sizeof(TableModule), &is_damaged);
    for (uint64_t i = 0; i < images.count; i++)
        vec_push(
            arena, &table->images,
            read_image(arena, file, images.first + i * sizeof(TableImage), objects, &is_damaged));
    for (uint64_t i = 0; i < modules.count; i++) {
        uint64_t record = modules.first + i * sizeof(TableModule);
        uint64_t container = linked_target(file, record + offsetof(TableModule, owners_container));
        vec_push(arena, &table->modules,
                 (StoredModule){record, container,
                                container &&
                                    linked_target(file, record + offsetof(TableModule, wrapper))});
    }
    return !is_damaged;
}

// Our note has no contents. Its name field is a whole TableNote, which starts with the name proper.
static bool is_table_note(const ElfNote *note) {
    return note->type == TABLE_NOTE_TYPE && note->name.size >= sizeof(TableNote) &&
           text_equal(read_string(&(Reader){.bytes = note->name}, 0), TABLE_NOTE_NAME);
}

NotePlace stored_table_find_note(const ElfFile *file) {
    SCOPED_ARENA(arena);
    ElfNotes notes = elf_read_notes(&arena, file);
    vec_each (note, &notes) {
        if (!is_table_note(note))
            continue;
        uint64_t address = linked_address_of(note->section, note->name.data);
        return (NotePlace){(uint64_t)(note->name.data - file->bytes.data),
                           address + offsetof(TableNote, table_distance)};
    }
    return (NotePlace){0};
}

bool stored_table_read(Arena *arena, const Linked *file, StoredTable *table, Diag *diag) {
    *table = (StoredTable){0};
    NotePlace place = stored_table_find_note(&file->elf);
    if (!place.offset)
        return true;
    TableNote note;
    read_into(&(Reader){.bytes = file->elf.bytes}, place.offset, &note, sizeof note);
    table->version = note.version;
    if (note.version > TABLE_VERSION)
        return fail(diag, "a newer fatweld made it, in format %u; upgrade fatweld", note.version);
    table->note_address = place.origin - offsetof(TableNote, table_distance);
    table->address = (note.origin ? note.origin : place.origin) + (uint64_t)note.table_distance;
    return (note.version && read_table(arena, file, table->address, table)) ||
           fail(diag,
                "fatweld's table in it is damaged; start again from the file as it was built");
}

void stored_table_retire(const StoredTable *table, Editor *editor, uint64_t no_devices) {
    static const uint64_t zero = 0;
    static const size_t counts[] = {offsetof(Table, images.count),
                                    offsetof(Table, openmp_slots.count),
                                    offsetof(Table, openmp_pins.count)};
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        editor_patch(editor, table->address + counts[i], &zero, sizeof(uint64_t));
    editor_patch(editor, table->address + offsetof(Table, flags), &zero, sizeof(uint32_t));
    // The file's calls still pass through a runtime of version 2. That leaves a list as it is if it
    // finds no device, and its omp_get_num_devices came after 17 functions of cudart.
    if (table->version == 2 && table->mends_maps)
        editor_set_pointer(editor,
                           table->address + offsetof(Table, map_types) + 17 * sizeof(void *),
                           (Pointer){.offset = no_devices});
    static const char other_owner[sizeof TABLE_NOTE_NAME] = "retired";
    editor_patch(editor, table->note_address, other_owner, sizeof other_owner);
}

const StoredImage *stored_table_image(const StoredTable *table, uint64_t start) {
    vec_each (image, &table->images)
        if (image->start == start)
            return image;
    return NULL;
}
