// The OpenMP images of a linked file, and the record through which libomptarget finds them.
#include "retrofit/steps.h"

// libomptarget's __tgt_device_image and __tgt_bin_desc, with pointers as addresses.
typedef struct {
    uint64_t start, end, entries, entries_end;
} ImageRecord;

typedef struct {
    uint32_t image_count;
    uint64_t images, entries, entries_end;
} Registration;

bool openmp_weld(Retrofit *retrofit) {
    const OffloadImages *images = &retrofit->openmp->images;
    OpenmpCells cells = {0};
    for (size_t i = 0; i < images->count; i++) {
        PlanImage planned = {0};
        if (i < images->count - retrofit->fallback_count &&
            !weld_openmp_image(&retrofit->weld, &images->items[i], &cells, &planned))
            return false;
        file_forget(&retrofit->catalog->file, images->items[i].image);
        planned.symbol = places_new_name(retrofit);
        vec_push(retrofit->arena, &retrofit->image_places, planned.symbol);
        if (planned.edits.count)
            vec_push(retrofit->arena, &retrofit->weld.plan.images, planned);
    }
    weld_openmp_cells(&retrofit->weld, &cells);
    return true;
}

// 0 unless one record lists all of the section's images.
static uint64_t find_registration(const Retrofit *retrofit) {
    const Linked *file = retrofit->file;
    const ElfSection *section = retrofit->openmp->section;
    Addresses starts =
        linked_pointers_into(retrofit->arena, file, section->header.sh_addr, section->bytes.size);
    vec_each (start, &starts) {
        Addresses lists = linked_pointers_into(retrofit->arena, file, *start, 1);
        vec_each (list, &lists) {
            uint64_t registration = *list - offsetof(Registration, images);
            if ((uint32_t)linked_word(file, registration) ==
                retrofit->openmp->images.count - retrofit->fallback_count)
                return registration;
        }
    }
    return 0;
}

static bool images_move(const Retrofit *retrofit) {
    return retrofit->fallback_count ||
           editor_is_in_the_way(retrofit->editor, retrofit->openmp->section);
}

static void set(Retrofit *retrofit, uint64_t word, uint64_t address) {
    editor_set_pointer(retrofit->editor, word, (Pointer){.offset = address});
}

static void copy_pointers(Retrofit *retrofit, uint64_t from, uint64_t to, uint64_t size) {
    for (uint64_t at = 0; at < size; at += sizeof(void *))
        if (linked_relocated_word(retrofit->file, from + at))
            editor_set_pointer(retrofit->editor, to + at,
                               linked_pointer(retrofit->file, from + at));
}

bool openmp_add_lists(Retrofit *retrofit, const TableLayout *entries) {
    if (!entries->bytes.size && !images_move(retrofit))
        return true;
    const Linked *file = retrofit->file;
    uint64_t registration = find_registration(retrofit);
    uint64_t old = linked_target(file, registration + offsetof(Registration, entries));
    uint64_t old_size =
        linked_target(file, registration + offsetof(Registration, entries_end)) - old;
    Bytes old_entries = linked_bytes(file, old, old_size);
    if (!registration || old_entries.size != old_size)
        return fail(retrofit->diag, "its OpenMP images are not registered in one list, so none can "
                                    "be added to; link it through fatweld instead");
    uint32_t count = (uint32_t)retrofit->openmp->images.count;
    Pieces lists = pieces_of(retrofit->arena, piece_of_zeros(count * sizeof(ImageRecord)));
    uint64_t first_entry = pieces_add(retrofit->arena, &lists, piece_of_memory(old_entries));
    pieces_add(retrofit->arena, &lists, piece_of_memory(buffer_bytes(&entries->bytes)));
    uint64_t images = editor_add_section(
        retrofit->editor, (NewSection){".fatweld.openmp", SHT_PROGBITS, SHF_WRITE, 8, lists, 0});
    first_entry += images;
    copy_pointers(retrofit, old, first_entry, old_size);
    places_set_pointers(retrofit, first_entry + old_size, entries);

    editor_patch(retrofit->editor, registration + offsetof(Registration, image_count), &count,
                 sizeof count);
    set(retrofit, registration + offsetof(Registration, images), images);
    set(retrofit, registration + offsetof(Registration, entries), first_entry);
    set(retrofit, registration + offsetof(Registration, entries_end), images + lists.size);
    for (uint64_t record = images; record < first_entry; record += sizeof(ImageRecord)) {
        set(retrofit, record + offsetof(ImageRecord, entries), first_entry);
        set(retrofit, record + offsetof(ImageRecord, entries_end), images + lists.size);
    }
    retrofit->image_records = images;
    return true;
}

static Addresses place_images(Retrofit *retrofit) {
    const ElfSection *section = retrofit->openmp->section;
    Addresses starts = {0};
    Buffer contents = {.arena = retrofit->arena};
    vec_each (image, &retrofit->openmp->images)
        vec_push(retrofit->arena, &starts,
                 images_move(retrofit) ? offload_write(&contents, image)
                                       : linked_address_of(section, image->image.data));
    if (!images_move(retrofit))
        return starts;
    uint64_t address = editor_replace_section(
        retrofit->editor, section,
        pieces_of(retrofit->arena, piece_of_memory(buffer_bytes(&contents))));
    editor_move_symbols(retrofit->editor, section, &(Moves){0});
    vec_each (start, &starts)
        *start += address;
    return starts;
}

void openmp_place(Retrofit *retrofit) {
    Addresses starts = place_images(retrofit);
    for (size_t i = 0; i < starts.count; i++) {
        places_define(retrofit, retrofit->image_places.items[i], starts.items[i]);
        if (!retrofit->image_records)
            continue;
        uint64_t record = retrofit->image_records + i * sizeof(ImageRecord);
        set(retrofit, record + offsetof(ImageRecord, start), starts.items[i]);
        set(retrofit, record + offsetof(ImageRecord, end),
            starts.items[i] + retrofit->openmp->images.items[i].image.size);
    }
}
