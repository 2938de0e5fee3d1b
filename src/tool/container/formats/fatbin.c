// NVIDIA's fatbins as containers. Each member of a concatenated entry is a code of its own.
#include "container/editable.h"
#include "container/fatbin_wrappers.h"
#include "format/cubin_stand_in.h"
#include "format/fatbin_concat.h"

static CodeKind kind_of(const FatbinEntry *entry) {
    switch (entry->header.kind) {
    case FATBIN_CUBIN:
        return CODE_CUBIN;
    case FATBIN_PTX:
        return CODE_PTX;
    case FATBIN_LTO_IR:
        return CODE_LTO_IR;
    case FATBIN_TILE_IR:
        return CODE_TILE_IR;
    default:
        return CODE_OTHER;
    }
}

static void add_entry(Arena *arena, Container *container, const FatbinEntry *entry) {
    const FatbinEntryHeader *header = &entry->header;
    const FatbinEntry *stored = entry->group ? entry->group : entry;
    Code code = {.kind = kind_of(entry),
                 .target = target_of_arch(arena, fatbin_entry_arch(entry)),
                 .major = header->code_major,
                 .minor = header->code_minor,
                 .source = header->identifier_size ? fatbin_entry_source(arena, entry) : NULL,
                 .codec = fatbin_entry_codec(entry),
                 .is_concatenated = entry->group != NULL,
                 .is_opaque = !fatbin_entry_is_readable(stored),
                 .stored = stored->payload,
                 .record = {stored->payload.data - stored->header.header_size,
                            stored->header.header_size + stored->payload.size},
                 .size = entry->group ? header->payload_size : header->uncompressed_size,
                 .parsed = entry};
    if (code.kind == CODE_PTX)
        code.ptxas_options = fatbin_entry_options(arena, entry);
    code.is_stand_in =
        code.kind == CODE_CUBIN && code.codec == CODEC_NONE && cubin_is_stand_in(code.stored);
    if (code.is_stand_in)
        code.noun = "cubin that fatweld has removed";
    code.is_unknown = code.kind == CODE_OTHER;
    if (code.is_unknown)
        code.noun = arena_printf(arena, "entry of kind %#x", header->kind);
    container_add_code(arena, container, code);
}

static bool read_fatbin(Arena *arena, Bytes bytes, size_t offset, Container *container,
                        Diag *diag) {
    Bytes whole;
    unsigned version = fatbin_unknown_version(bytes, offset, &whole);
    if (version) {
        container_set_unknown(arena, container, whole,
                              arena_printf(arena, "fatbin version %u", version));
        return true;
    }
    Fatbin *fatbin = container->parsed = arena_new(arena, Fatbin);
    if (!fatbin_read_next(arena, bytes, &offset, fatbin, diag))
        return false;
    container->bytes = fatbin->bytes;
    container->is_relocatable |=
        container->section && text_equal(container->section->name, FATBIN_RELOCATABLE_SECTION);
    vec_each (entry, &fatbin->entries) {
        size_t first = container->codes.count;
        FatbinEntries members = fatbin_list_members(arena, entry);
        vec_each (member, &members)
            add_entry(arena, container, member);
        container_share_stored_size(container, first);
        if (!members.count)
            add_entry(arena, container, entry);
    }
    return true;
}

static bool decode(Arena *arena, const Code *code, Bytes *bytes, Diag *diag) {
    return fatbin_entry_decode(arena, code->parsed, bytes, diag);
}

static Part part_of(Arena *arena, const FatbinEntry *entry) {
    Buffer out = {.arena = arena};
    buffer_add_bytes(&out, fatbin_entry_head(arena, entry));
    uint64_t code_offset = buffer_add_bytes(&out, entry->payload);
    return (Part){buffer_bytes(&out), code_offset};
}

static bool write_part(Arena *arena, const Codes *codes, const Packing *packing, Part *part,
                       Diag *diag) {
    FatbinEntry written = *(const FatbinEntry *)codes->items[0]->parsed;
    FatbinEntries entries = {0};
    vec_each (code, codes)
        vec_push(arena, &entries, *(const FatbinEntry *)(*code)->parsed);
    Bytes plain;
    bool is_packed = entries.count > 1
                         ? fatbin_concatenate(arena, &entries, packing, &written, diag)
                         : fatbin_entry_decode(arena, &written, &plain, diag) &&
                               fatbin_entry_pack(arena, &written, plain, packing, diag);
    if (is_packed)
        *part = part_of(arena, &written);
    return is_packed;
}

// The driver chooses by the entry's header, which stays as it is.
static bool write_stand_in(Arena *arena, const Code *cubin, Part *part, Diag *diag) {
    FatbinEntry written = *(const FatbinEntry *)cubin->parsed;
    Bytes plain;
    ElfFile elf;
    if (!fatbin_entry_decode(arena, &written, &plain, diag) ||
        !elf_read(arena, plain, &elf, diag) ||
        !fatbin_entry_set_code(arena, &written, cubin_stand_in(arena, &elf), CODEC_NONE, diag))
        return false;
    *part = part_of(arena, &written);
    return true;
}

static unsigned group_number(const Code *code) {
    return fatbin_group_number(code->parsed);
}

Fatbin *container_fatbin(const Container *container) {
    return container->format == &fatbin_format ? container->parsed : NULL;
}

const ContainerFormat fatbin_format = {
    .name = "fatbin",
    .title = "fatbins",
    .owns_section = fatbin_is_section,
    .starts_file = fatbin_has_magic,
    .signatures = {"\x50\xED\x55\xBA"},
    .read = read_fatbin,
    .decode = decode,
    .chosen_by = CHOSEN_BY_NEAREST_TARGET,
    .write_head = fatbin_head,
    .write_part = write_part,
    .write_stand_in = write_stand_in,
    .group_number = group_number,
    .can_compress = true,
    .survey = fatbin_wrappers_survey,
    .repoint = fatbin_wrappers_repoint,
    .can_share_types = true,
};
