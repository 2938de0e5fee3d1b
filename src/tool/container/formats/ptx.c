// A .ptx file, as a container of one code.
#include "format/ptx.h"
#include "container/format.h"

#include <string.h>

static bool starts_file(Bytes bytes) {
    return ptx_read_header(bytes_without_byte_order_mark(bytes), &(PtxHeader){0});
}

static bool read_file(Arena *arena, Bytes bytes, size_t offset, Container *container, Diag *diag) {
    container->bytes = read_rest(&(Reader){.bytes = bytes}, offset);
    Bytes text = bytes_without_byte_order_mark(container->bytes);
    text.size = strnlen((const char *)text.data, text.size);
    PtxHeader header;
    if (!ptx_read_header(text, &header))
        return fail(diag, "the PTX does not start with .version and .target");
    container_add_code(arena, container,
                       (Code){.kind = CODE_PTX,
                              .target = target_of_arch(arena, header.arch),
                              .major = header.major,
                              .minor = header.minor,
                              .stored = text});
    return true;
}

const ContainerFormat ptx_format = {
    .name = "ptx",
    .title = "PTX files",
    .starts_file = starts_file,
    .read = read_file,
    .chosen_by = CHOSEN_BY_NEAREST_TARGET,
};
