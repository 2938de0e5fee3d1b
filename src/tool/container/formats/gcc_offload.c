// What gfortran and gcc make for -foffload. An object holds GCC's own intermediate code, in many
// sections. The link turns that into PTX modules, which lie among the constants as C strings.
// libgomp has the driver link them all, so none is an alternative to another.
#include "container/format.h"
#include "format/ptx.h"

#include <string.h>

#define MODULE_START "// BEGIN PREAMBLE\n"

static bool owns_section(const char *name) {
    return text_starts_with(name, ".gnu.offload_lto_");
}

static bool read_piece(Arena *arena, Bytes bytes, size_t offset, Container *container, Diag *diag) {
    Bytes rest = read_rest(&(Reader){.bytes = bytes}, offset);
    Code code = {.kind = CODE_OTHER, .target = target_named("gcc-lto"), .stored = bytes};
    container->bytes = rest;
    container->is_piece = true;
    if (container->is_loose) {
        // Only the first lines are read to test a hit. Otherwise each false one would cost a search
        // for the end of the string.
        Bytes start = {rest.data, rest.size < 128 ? rest.size : 128};
        PtxHeader header;
        if (!ptx_read_header(start, &header))
            return fail(diag, "not a PTX module");
        container->bytes.size = strnlen((const char *)rest.data, rest.size);
        code = (Code){.kind = CODE_PTX,
                      .target = target_of_arch(arena, header.arch),
                      .major = header.major,
                      .minor = header.minor,
                      .stored = container->bytes};
    }
    container_add_code(arena, container, code);
    return true;
}

const ContainerFormat gcc_offload_format = {
    .name = "gcc-offload",
    .title = "GCC's offload modules",
    .owns_section = owns_section,
    .signatures = {MODULE_START},
    .read = read_piece,
};
