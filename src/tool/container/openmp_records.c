// A stripped file has no symbols for these records, so they are found by following pointers
// backwards: from the image section to the record of an image, and from there to the registration
// that counts the right number of images.
#include "container/openmp_records.h"

// __tgt_device_image, with pointers as addresses.
typedef struct {
    uint64_t start, end, entries, entries_end;
} ImageRecord;

// __tgt_bin_desc, with pointers as addresses.
typedef struct {
    uint32_t image_count;
    uint64_t images, entries, entries_end;
} Registration;

OpenmpRecords openmp_records_find(const Linked *file, const ElfSection *section,
                                  size_t image_count) {
    SCOPED_ARENA(arena);
    Addresses starts =
        linked_pointers_into(&arena, file, section->header.sh_addr, section->bytes.size);
    vec_each (start, &starts) {
        // A record's end lies in the section too. Testing that first spares a search of the file
        // for each number that only looks like such an address.
        uint64_t end = linked_target(file, *start + offsetof(ImageRecord, end));
        if (end - section->header.sh_addr > section->bytes.size)
            continue;
        Addresses lists = linked_pointers_into(&arena, file, *start, 1);
        vec_each (list, &lists) {
            uint64_t registration = *list - offsetof(Registration, images);
            if ((uint32_t)linked_word(file, registration) == image_count)
                return (OpenmpRecords){registration, *start};
        }
    }
    return (OpenmpRecords){0};
}

static void set(Editor *editor, uint64_t word, uint64_t address) {
    editor_set_pointer(editor, word, (Pointer){.offset = address});
}

uint64_t openmp_records_grow(Arena *arena, const Linked *file, Editor *editor,
                             OpenmpRecords *records, size_t image_count, Bytes added_entries) {
    uint64_t registration = records->registration;
    uint64_t old = linked_target(file, registration + offsetof(Registration, entries));
    uint64_t old_size =
        linked_target(file, registration + offsetof(Registration, entries_end)) - old;
    Bytes old_entries = linked_bytes(file, old, old_size);
    if (!registration || old_entries.size != old_size)
        return 0;
    Pieces lists = pieces_of(arena, piece_of_zeros(image_count * sizeof(ImageRecord)));
    uint64_t entries = pieces_add(arena, &lists, piece_of_memory(old_entries));
    pieces_add(arena, &lists, piece_of_memory(added_entries));
    records->images = editor_add_section(
        editor, (NewSection){".fatweld.openmp", SHT_PROGBITS, SHF_WRITE, 8, lists, 0});
    entries += records->images;
    uint64_t entries_end = records->images + lists.size;
    for (uint64_t at = 0; at < old_size; at += sizeof(void *))
        if (linked_relocated_word(file, old + at))
            editor_set_pointer(editor, entries + at, linked_pointer(file, old + at));

    set(editor, registration + offsetof(Registration, images), records->images);
    set(editor, registration + offsetof(Registration, entries), entries);
    set(editor, registration + offsetof(Registration, entries_end), entries_end);
    for (uint64_t record = records->images; record < entries; record += sizeof(ImageRecord)) {
        set(editor, record + offsetof(ImageRecord, entries), entries);
        set(editor, record + offsetof(ImageRecord, entries_end), entries_end);
    }
    return entries + old_size;
}

uint64_t openmp_replace_images(Editor *editor, const ElfSection *section, Pieces contents,
                               Moves *images) {
    uint64_t address = editor_replace_section(editor, section, contents);
    editor_move_symbols(editor, section, &(Moves){0});
    vec_each (image, images)
        image->address += address;
    return address;
}

void openmp_records_set_images(Editor *editor, OpenmpRecords records, const Moves *images) {
    uint32_t count = (uint32_t)images->count;
    editor_patch(editor, records.registration + offsetof(Registration, image_count), &count,
                 sizeof count);
    uint64_t record = records.images;
    vec_each (image, images) {
        set(editor, record + offsetof(ImageRecord, start), image->address);
        set(editor, record + offsetof(ImageRecord, end), image->address + image->size);
        record += sizeof(ImageRecord);
    }
}
