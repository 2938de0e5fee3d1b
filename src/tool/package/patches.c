// The table of a processed file holds the address of each image that the runtime patches, and of
// each fatbin that it adopts. When packaging moves those, the addresses are corrected here. The
// record of an image that was dropped gets a size of 0.
#include "package/patches.h"

#include "abi/table_format.h"

const StoredImage *patches_find(const StoredTable *table, const Container *container,
                                const Code *code) {
    if (!table->images.count)
        return NULL;
    return stored_table_image(table, linked_address_of(container->section, code->stored.data));
}

Addresses patches_words(Arena *arena, const StoredTable *table) {
    Addresses words = {0};
    vec_each (image, &table->images)
        vec_push(arena, &words, image->record + offsetof(TableImage, start));
    vec_each (module, &table->modules)
        vec_push(arena, &words, module->record + offsetof(TableModule, owners_container));
    addresses_sort(&words);
    return words;
}

static void empty_record(Editor *editor, const StoredImage *image) {
    const uint64_t zero = 0;
    editor_patch(editor, image->record + offsetof(TableImage, size), &zero, sizeof zero);
    editor_patch(editor, image->record + offsetof(TableImage, edits.count), &zero, sizeof zero);
}

// A container that was not rewritten may still have been copied elsewhere with its section.
static void follow_image(const StoredImage *image, const Packed *packed, bool is_rewritten,
                         Editor *editor) {
    uint64_t start = is_rewritten ? 0 : packed->address + image->start - packed->container->address;
    vec_each (code, &packed->codes)
        start = code->old_address == image->start ? code->address : start;
    editor_set_pointer(editor, image->record + offsetof(TableImage, start),
                       (Pointer){.offset = start ? start : packed->address});
    if (!start)
        empty_record(editor, image);
}

void patches_follow(const StoredTable *table, const Packed *packed, bool is_rewritten,
                    Editor *editor) {
    const Container *container = packed->container;
    vec_each (image, &table->images)
        if (image->start - container->address < container->size)
            follow_image(image, packed, is_rewritten, editor);
    vec_each (module, &table->modules)
        if (module->owners_container == container->address)
            editor_set_pointer(editor, module->record + offsetof(TableModule, owners_container),
                               (Pointer){.offset = packed->address});
}
