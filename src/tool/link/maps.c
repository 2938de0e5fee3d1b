// Maps are mended in any link that has a Fortran OpenMP image, unless the user turns that off. The
// runtime gets at them with --wrap, so a link that wraps the same functions itself gets a warning
// instead.
#include "link/maps.h"

#include "format/bitcode.h"
#include "format/flang_releases.h"
#include "weld/weld.h"

static bool has_fortran_with_openmp(const Units *taken, const HostTypes *host) {
    vec_each (unit, taken)
        vec_each (section, &(*unit)->elf.sections)
            if (unit_holds_openmp_images(*unit, section) &&
                (host->objects.count || weld_has_fortran(&(*unit)->elf, section->bytes)))
                return true;
    return false;
}

// The first unit that may have maps of a form that is not known here, or null.
static const Unit *unit_of_later_flang(const Units *taken, unsigned *release) {
    vec_each (unit, taken) {
        bool may_map = bitcode_has_magic((*unit)->bytes) ||
                       bytes_contain((*unit)->names.of_symbols, "__tgt_target");
        *release = may_map ? unit_flang_release(*unit) : 0;
        if (flang_is_later(*release))
            return *unit;
    }
    return NULL;
}

bool maps_may_be_mixed(const Units *taken, Diag *diag) {
    SCOPED_ARENA(arena);
    unsigned release;
    const Unit *later = unit_of_later_flang(taken, &release);
    vec_each (unit, taken)
        if (later && (*unit)->has_kept_code)
            return fail(diag,
                        "%s is from flang %u, whose maps fatweld must leave alone, but those of %s "
                        "need fatweld; compile both with flang %u",
                        unit_name(&arena, later), release, unit_name(&arena, *unit),
                        flang_newest_known()->number);
    return true;
}

bool maps_are_to_be_mended(const LinkLine *line, const Units *taken, const HostTypes *host,
                           bool has_linked_images, Diag *diag) {
    const DeviceOptions *options = &line->options;
    if (options->share == SHARE_NONE || options->no_whole_objects ||
        !(has_linked_images || has_fortran_with_openmp(taken, host)))
        return false;
    SCOPED_ARENA(arena);
    unsigned release;
    const Unit *later = unit_of_later_flang(taken, &release);
    if (later) {
        weld_warn_of_unknown_maps(diag, unit_name(&arena, later), release);
        return false;
    }
    vec_each (name, &line->wrapped)
        if (text_is_one_of(*name, weld_map_functions)) {
            warn(diag,
                 "%s: a polymorphic object will reach the device with only its declared type's "
                 "components, as the link wraps %s itself; do that with LD_PRELOAD instead",
                 line->output, *name);
            return false;
        }
    return true;
}

bool maps_may_intercept_launches(const LinkLine *line, Diag *diag) {
    vec_each (name, &line->wrapped)
        if (text_is_one_of(*name, weld_map_functions))
            return fail(diag,
                        "%s: the link wraps %s, which fatweld's images need for themselves; do "
                        "that with LD_PRELOAD instead",
                        line->output, *name);
    return true;
}
