// Plans the mending of polymorphic maps, which the runtime does (runtime/maps).
#include "format/flang_releases.h"
#include "weld/weld.h"

const char *const weld_map_functions[WELD_MAP_FUNCTION_COUNT] = {
    TABLE_MAP_FUNCTIONS(TABLE_FUNCTION_NAME)};

static bool has_external_kernel(Bytes image) {
    char ending[] = "__l1";
    for (; ending[3] <= '9'; ending[3]++)
        if (bytes_contain(image, ending))
            return true;
    return false;
}

// Type info is no guide: a class(*) variable that holds a number needs none. flang signs its work
// in .comment. Where that was stripped, a kernel's name ends with flang's name for its procedure,
// and then its line; an external procedure's name ends with an underscore.
bool weld_has_fortran(const ElfFile *file, Bytes image) {
    const ElfSection *comment = elf_section_named(file, ".comment");
    return (comment && bytes_contain(comment->bytes, "flang")) ||
           (bytes_contain(image, "__omp_offloading_") &&
            (bytes_contain(image, "__Q") || has_external_kernel(image)));
}

void weld_maps(Weld *weld) {
    weld->plan.uses_openmp = true;
    weld->plan.flags |= TABLE_MENDS_MAPS;
    strings_add_array(weld->arena, &weld->plan.intercepted, weld_map_functions,
                      WELD_MAP_FUNCTION_COUNT);
}

void weld_warn_of_unknown_maps(Diag *diag, const char *file, unsigned release) {
    warn(diag,
         "%s: it has code from flang %u, whose maps this fatweld does not know, so all maps are "
         "left as they are and an object may reach the device in part; use flang %u or a later "
         "fatweld",
         file, release, flang_newest_known()->number);
}
