// Maps are mended in any link that has a Fortran OpenMP image, unless the user turns that off. The
// runtime gets at them with --wrap, so a link that wraps the same functions itself gets a warning
// instead.
#include "link/maps.h"

#include "weld/weld.h"

static bool has_fortran_with_openmp(const Units *taken, const HostTypes *host) {
    vec_each (unit, taken)
        vec_each (section, &(*unit)->elf.sections)
            if (unit_holds_openmp_images(*unit, section) &&
                (host->objects.count || weld_has_fortran(&(*unit)->elf, section->bytes)))
                return true;
    return false;
}

bool maps_are_to_be_mended(const LinkLine *line, const Units *taken, const HostTypes *host,
                           bool has_linked_images, Diag *diag) {
    const DeviceOptions *options = &line->options;
    if (options->share == SHARE_NONE || options->no_whole_objects ||
        !(has_linked_images || has_fortran_with_openmp(taken, host)))
        return false;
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
