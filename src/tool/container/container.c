// What is the same for every format: the names of the kinds of code, and the adding and decoding of
// codes.
#include "container/format.h"

#include <strings.h>

static const struct {
    const char *name, *noun, *ending;
} kinds[CODE_KIND_COUNT] = {
    [CODE_CUBIN] = {"cubin", "cubin", "cubin"},
    [CODE_PTX] = {"ptx", "PTX", "ptx"},
    [CODE_LTO_IR] = {"lto-ir", "LTO IR", "ltoir"},
    [CODE_TILE_IR] = {"tile-ir", "Tile IR", "tilebc"},
    [CODE_BITCODE] = {"bitcode", "bitcode", "bc"},
    [CODE_HSACO] = {"hsaco", "code object", "hsaco"},
    [CODE_CPU] = {"cpu", "image", "so"},
    [CODE_OTHER] = {"other", "entry", "bin"},
};

bool container_has_vendor(const Container *container, Vendor vendor) {
    vec_each (code, &container->codes)
        if (code->target.vendor == vendor)
            return true;
    // An empty fatbin is still what cudart is given.
    return !container->codes.count && vendor == VENDOR_NVIDIA;
}

void container_add_code(Arena *arena, Container *container, Code code) {
    code.format = container->format;
    code.stored_size = code.stored.size;
    code.size = code.codec == CODEC_NONE ? code.stored.size : code.size;
    vec_push(arena, &container->codes, code);
}

void container_share_stored_size(Container *container, size_t first) {
    double total = 0, so_far = 0;
    for (size_t i = first; i < container->codes.count; i++)
        total += (double)container->codes.items[i].size + 1;
    // Rounding the running sum makes the shares add up.
    uint64_t shared = 0;
    for (size_t i = first; i < container->codes.count; i++) {
        Code *code = &container->codes.items[i];
        so_far += (double)code->size + 1;
        code->stored_size = (uint64_t)((double)code->stored.size * (so_far / total)) - shared;
        shared += code->stored_size;
    }
}

bool code_decode_bytes(Arena *arena, const Code *code, Bytes *bytes, Diag *diag) {
    *bytes = code->stored;
    return !code->format->decode || code->format->decode(arena, code, bytes, diag);
}

const char *code_name(Arena *arena, const Code *code) {
    return arena_printf(arena, "%s %s", code->target.name,
                        code->noun ? code->noun : kinds[code->kind].noun);
}

const char *code_kind_name(CodeKind kind) {
    return kinds[kind].name;
}

const char *code_kind_ending(CodeKind kind) {
    return kinds[kind].ending;
}

bool code_kinds_parse(const char *list, unsigned *chosen, Diag *diag) {
    SCOPED_ARENA(arena);
    Strings names = strings_split(&arena, list, ",; ");
    vec_each (name, &names) {
        CodeKind kind = 0;
        while (kind < CODE_KIND_COUNT && strcasecmp(*name, kinds[kind].name) != 0)
            kind++;
        if (kind == CODE_KIND_COUNT)
            return fail(diag,
                        "--kind takes cubin, ptx, lto-ir, tile-ir, bitcode, hsaco, cpu or other, "
                        "not '%s'",
                        *name);
        *chosen |= 1U << kind;
    }
    return true;
}
