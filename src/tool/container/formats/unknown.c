// A container of a version that fatweld does not know. It counts as one code, is kept as it is, and
// is never judged.
#include "container/format.h"

void container_set_unknown(Arena *arena, Container *container, Bytes bytes, const char *name) {
    container->format = &unknown_format;
    container->bytes = bytes;
    container_add_code(arena, container,
                       (Code){.kind = CODE_OTHER,
                              .target = target_named("unknown"),
                              .noun = name,
                              .is_unknown = true,
                              .stored = bytes});
}

const ContainerFormat unknown_format = {
    .name = "unknown",
    .title = "containers of an unknown version",
};
