// Plans the patches for each OpenMP image. The images stay where they are unless bitcode was
// recompiled or their section is in the editor's way. libomptarget's lists are replaced only if
// images or entries are added, or the images move.
#include "retrofit/openmp.h"

#include "container/editable.h"

bool openmp_find(OpenmpImages *openmp) {
    vec_each (container, &openmp->edit->catalog->containers) {
        if (!container_images(*container) || (*container)->is_relocatable)
            continue;
        const char *name = (*container)->section->name;
        Container **found = text_equal(name, OFFLOAD_SECTION) ? &openmp->own : &openmp->partial;
        if (*found)
            return fail(openmp->edit->diag,
                        "it has more than one %s section; link it through fatweld instead", name);
        *found = *container;
    }
    return true;
}

static bool weld_own(OpenmpImages *openmp, Weld *weld) {
    const OffloadImages *images = container_images(openmp->own);
    OpenmpCells cells = {0};
    for (size_t i = 0; i < images->count; i++) {
        PlanImage planned = {0};
        if (i < images->count - openmp->fallback_count &&
            !weld_openmp_image(weld, &images->items[i], &cells, &planned))
            return false;
        file_forget(&openmp->edit->catalog->file, images->items[i].image);
        planned.symbol = places_new_name(openmp->places);
        vec_push(weld->arena, &openmp->image_places, planned.symbol);
        if (planned.edits.count)
            vec_push(weld->arena, &weld->plan.images, planned);
    }
    weld_openmp_cells(weld, &cells);
    return true;
}

// The images of partial links cannot move, so they are patched where they lie.
static bool weld_partial(const OpenmpImages *openmp, Weld *weld) {
    const Edit *edit = openmp->edit;
    const ElfSection *section = openmp->partial->section;
    if (editor_is_in_the_way(edit->editor, section))
        return fail(edit->diag,
                    "%s: " OFFLOAD_PARTIAL_SECTION " lies where more program headers must go, and "
                    "cannot move; link it through fatweld instead",
                    edit->catalog->name);
    vec_each (image, container_images(openmp->partial)) {
        PlanImage planned;
        if (!weld_openmp_image(weld, image, NULL, &planned))
            return false;
        file_forget(&edit->catalog->file, image->image);
        planned.symbol = places_new_name(openmp->places);
        places_define(openmp->places, planned.symbol,
                      linked_address_of(section, image->image.data));
        if (planned.edits.count)
            vec_push(weld->arena, &weld->plan.images, planned);
    }
    return true;
}

bool openmp_weld(OpenmpImages *openmp, Weld *weld) {
    return (!openmp->own || weld_own(openmp, weld)) &&
           (!openmp->partial || weld_partial(openmp, weld));
}

static bool images_move(const OpenmpImages *openmp) {
    return openmp->fallback_count ||
           editor_is_in_the_way(openmp->edit->editor, openmp->own->section);
}

bool openmp_add_lists(OpenmpImages *openmp, const TableLayout *entries) {
    if (!openmp->own || (!entries->bytes.size && !images_move(openmp)))
        return true;
    const Edit *edit = openmp->edit;
    size_t count = openmp->own->codes.count;
    openmp->records =
        openmp_records_find(edit->file, openmp->own->section, count - openmp->fallback_count);
    uint64_t added = openmp_records_grow(edit->arena, edit->file, edit->editor, &openmp->records,
                                         count, buffer_bytes(&entries->bytes));
    if (!added)
        return fail(edit->diag, "its OpenMP images are not registered in one list, so none can "
                                "be added to; link it through fatweld instead");
    places_set_pointers(openmp->places, added, entries);
    return true;
}

static Moves place_images(const OpenmpImages *openmp) {
    const Edit *edit = openmp->edit;
    const ElfSection *section = openmp->own->section;
    Moves images = {0};
    Buffer contents = {.arena = edit->arena};
    vec_each (image, container_images(openmp->own))
        vec_push(edit->arena, &images,
                 (Move){.address = images_move(openmp)
                                       ? offload_write(&contents, image)
                                       : linked_address_of(section, image->image.data),
                        .size = image->image.size});
    if (images_move(openmp))
        openmp_replace_images(edit->editor, section,
                              pieces_of(edit->arena, piece_of_memory(buffer_bytes(&contents))),
                              &images);
    return images;
}

void openmp_place(const OpenmpImages *openmp) {
    if (!openmp->own)
        return;
    Moves images = place_images(openmp);
    for (size_t i = 0; i < images.count; i++)
        places_define(openmp->places, openmp->image_places.items[i], images.items[i].address);
    if (openmp->records.images)
        openmp_records_set_images(openmp->edit->editor, openmp->records, &images);
}
