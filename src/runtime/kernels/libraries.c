// Stops a program whose kernels hold code that a shared library no longer has (abi/kept_code.h).
#include "runtime/kernels/kernels.h"

#include <string.h>

static bool has_unit(const struct dl_phdr_info *library, const char *digest) {
    const Elf64_Nhdr *note = fatweld_rt_find_note(library, KEPT_NOTE_OWNER, KEPT_NOTE_TYPE);
    return note && memmem(note + 1, note->n_namesz, digest, strlen(digest));
}

typedef struct {
    const KeptUnits *units;
    const char *changed;
} Search;

static int find_changed(struct dl_phdr_info *library, size_t size, void *data) {
    (void)size;
    Search *search = data;
    table_each (unit, *search->units)
        if (!strcmp(basename(library->dlpi_name), unit->library) &&
            !has_unit(library, unit->digest))
            search->changed = library->dlpi_name;
    return search->changed != NULL;
}

void fatweld_rt_check_libraries(const KeptUnits *units) {
    Search search = {.units = units};
    Segment own;
    if (dl_iterate_phdr(find_changed, &search) && fatweld_rt_find_segment(units, &own))
        fatweld_rt_stop("%s has changed since the kernels of %s were compiled with its code; link "
                        "%s again",
                        search.changed, *own.file ? own.file : "this program",
                        *own.file ? "that library" : "the program");
}
