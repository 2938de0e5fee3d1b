// Code that fatweld cannot edit gets a warning only if it may use Fortran types: it names a
// descriptor, or cannot be read to find out.
#include "container/catalog.h"
#include "weld/weld.h"

static bool may_use_types(const Code *code) {
    SCOPED_ARENA(arena);
    Bytes bytes;
    return code->is_unknown || !code_decode_bytes(&arena, code, &bytes, &(Diag){.arena = &arena}) ||
           may_name_descriptor(bytes);
}

void weld_warn_about_unshareable(const Containers *containers, const char *file, Diag *diag) {
    SCOPED_ARENA(arena);
    vec_each (container, containers)
        vec_each (code, &(*container)->codes) {
            const char *title = code_unshareable_title(code);
            if ((title || code->is_unknown) && may_use_types(code))
                warn(diag,
                     "%s: %s: any types in it stay private to the device, as type sharing is not "
                     "supported for %s",
                     file, code_name(&arena, code), title ? title : "unknown kinds of code");
        }
}
