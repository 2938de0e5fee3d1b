// PTX that no fatbin holds: a .ptx file, or strings that the program hands to the driver itself. It
// chooses among all that it has, so they make one container.
#include "format/ptx.h"
#include "container/format.h"

#include <string.h>

#define FIRST_WORD ".version "

static bool starts_file(Bytes bytes) {
    return ptx_read_header(bytes_without_byte_order_mark(bytes), &(PtxHeader){0});
}

// A module that starts here, among ordinary data; or nothing. Compilers keep the first lines of one
// as a template, so it must have a function. It ends at the next module at the latest, which keeps
// the search linear.
static Bytes loose_module(Bytes rest) {
    enum {
        FIRST_LINES_SIZE = 256,
    };
    Reader reader = {.bytes = rest};
    if (!ptx_read_header(
            (Bytes){rest.data, rest.size < FIRST_LINES_SIZE ? rest.size : FIRST_LINES_SIZE},
            &(PtxHeader){0}))
        return (Bytes){0};
    Bytes text = {rest.data, 1};
    for (uint8_t next; (next = read_u8(&reader, text.size)); text.size++)
        if (next == '.' && bytes_start_with(read_rest(&reader, text.size), FIRST_WORD))
            break;
    return bytes_contain(text, ".entry") || bytes_contain(text, ".func") ? text : (Bytes){0};
}

static bool read_module(Arena *arena, Bytes bytes, size_t offset, Container *container,
                        Diag *diag) {
    Bytes rest = read_rest(&(Reader){.bytes = bytes}, offset);
    container->bytes = container->is_loose ? loose_module(rest) : rest;
    container->is_piece = true;
    Bytes text = bytes_without_byte_order_mark(container->bytes);
    text.size = text.size ? strnlen((const char *)text.data, text.size) : 0;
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
    .title = "bare PTX modules",
    .starts_file = starts_file,
    .signatures = {FIRST_WORD},
    .read = read_module,
    .chosen_by = CHOSEN_BY_NEAREST_TARGET,
};
