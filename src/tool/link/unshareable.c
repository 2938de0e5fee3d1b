// HIP bundles, AMD images and GCC's offload modules pass through a link unchanged. If they may use
// Fortran types, the user is told that those stay private.
#include "link/unshareable.h"

#include "container/find.h"
#include "weld/weld.h"

void unshareable_warn(const Units *taken, Diag *diag) {
    vec_each (unit, taken) {
        SCOPED_ARENA(arena);
        // Damage is left for the steps that need the code, so that it stops no link that would
        // work.
        Search search = {&arena, .diag = &(Diag){.arena = &arena}};
        if ((*unit)->may_have_device_code)
            find_in_sections(&search, &(*unit)->elf, NULL);
        weld_warn_about_unshareable(&search.found, (*unit)->name, diag);
    }
}

// gfortran gives each type that a CLASS variable may have a table, named __vtab_ and the type.
void unshareable_warn_about_gcc(Arena *arena, const Units *opened, Diag *diag) {
    vec_each (entry, opened) {
        const Unit *unit = *entry;
        // GNU's assembler keeps section names in a small table of their own, and LLVM's does not.
        if (unit->names.of_sections.data != unit->names.of_symbols.data && !unit->is_optional &&
            bytes_contain(unit->names.of_sections, ".gnu.offload_lto_") &&
            bytes_contain(unit->names.of_symbols, "__vtab_")) {
            warn(diag,
                 "%s: any types in its device code stay private to the device, as type sharing is "
                 "not supported for GCC's offload modules; compile it with fatweld-flang",
                 unit_name(arena, unit));
            return;
        }
    }
}
