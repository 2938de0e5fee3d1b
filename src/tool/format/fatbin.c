// Reads and writes fatbins. A container is a 16-byte header followed by entries. Each entry is a
// 64-byte header, a tail of variable length, and a payload that may be compressed. NVIDIA does not
// publish the format, so an entry that is read keeps every field and byte that is not understood.
#include "format/fatbin.h"

#include "base/input_limits.h"
#include "format/cubin_breaks.h"
#include "format/cubin_target.h"
#include "format/ptx.h"

#include <string.h>

enum {
    CONTAINER_VERSION = 1,
    ENTRY_VERSION = 0x0101,
};

enum {
    FLAG_64BIT = 0x1,
    FLAG_DEBUG = 0x2,
    FLAG_LINUX = 0x10,
    FLAG_OLD_COMPRESSION = 0x1000,
    FLAG_LZ4 = 0x2000,
    FLAG_ZSTD = 0x8000,
    FLAG_OPAQUE = 0x10000,
    FLAG_THIS_CHIP = 0x100000,
    FLAG_FAMILY = 0x200000,
    FLAG_COMPAT_TAIL = 0x1000000,
};

typedef struct {
    uint32_t magic;
    uint16_t version, header_size;
    uint64_t entries_size;
} ContainerHeader;

_Static_assert(sizeof(ContainerHeader) == FATBIN_HEAD_SIZE, "the header has no padding");
_Static_assert(sizeof(FatbinEntryHeader) == 64, "the entry header has no padding");

bool fatbin_is_section(const char *name) {
    return strcmp(name, FATBIN_SECTION) == 0 || strcmp(name, FATBIN_RELOCATABLE_SECTION) == 0;
}

bool fatbin_has_magic(Bytes bytes) {
    return read_u32(&(Reader){.bytes = bytes}, 0) == FATBIN_MAGIC;
}

static bool read_entries(Arena *arena, Bytes bytes, Fatbin *fatbin, Diag *diag) {
    Reader reader = {.bytes = bytes};
    for (size_t at = 0; at < bytes.size;) {
        FatbinEntry entry = {0};
        const FatbinEntryHeader *header = &entry.header;
        read_into(&reader, at, &entry.header, sizeof *header);
        entry.tail = read_slice(&reader, at + sizeof *header, header->header_size - sizeof *header);
        entry.payload = read_slice(&reader, at + header->header_size, header->payload_size);
        if (reader.overrun || header->compressed_size > header->payload_size)
            return fail(diag, "damaged fatbin: entry %zu does not fit its container; rebuild it",
                        fatbin->entries.count + 1);
        if (fatbin->entries.count == LIMIT_ENTRIES)
            return fail(diag, "a fatbin has more entries than the limit of %d; split it",
                        LIMIT_ENTRIES);
        vec_push(arena, &fatbin->entries, entry);
        at += header->header_size + header->payload_size;
    }
    return true;
}

unsigned fatbin_unknown_version(Bytes bytes, size_t offset, Bytes *container) {
    Reader reader = {.bytes = bytes};
    ContainerHeader header;
    read_into(&reader, offset, &header, sizeof header);
    if (header.magic != FATBIN_MAGIC || header.version <= CONTAINER_VERSION)
        return 0;
    *container = read_rest(&reader, offset);
    if (header.header_size >= sizeof header && header.header_size <= container->size &&
        header.entries_size <= container->size - header.header_size)
        container->size = header.header_size + header.entries_size;
    return header.version;
}

bool fatbin_read_next(Arena *arena, Bytes bytes, size_t *offset, Fatbin *fatbin, Diag *diag) {
    *fatbin = (Fatbin){0};
    Reader reader = {.bytes = bytes};
    size_t at = *offset;
    while (at < bytes.size && read_u8(&reader, at) == 0) // alignment padding
        at++;
    if (at >= bytes.size)
        return true;
    ContainerHeader header;
    read_into(&reader, at, &header, sizeof header);
    if (header.magic != FATBIN_MAGIC || header.header_size != sizeof header)
        return fail(diag, "damaged fatbin: no container header at offset %zu; rebuild it", at);
    if (header.version != CONTAINER_VERSION)
        return fail(diag, "fatbin version %u is newer than this fatweld", header.version);
    Bytes entries = read_slice(&reader, at + sizeof header, header.entries_size);
    if (reader.overrun)
        return fail(diag, "damaged fatbin: the container at offset %zu is cut off; rebuild it", at);
    fatbin->bytes = read_slice(&reader, at, sizeof header + entries.size);
    if (!read_entries(arena, entries, fatbin, diag))
        return false;
    *offset = at + fatbin->bytes.size;
    return true;
}

bool fatbin_read_all(Arena *arena, Bytes bytes, Fatbins *fatbins, Diag *diag) {
    *fatbins = (Fatbins){0};
    Fatbin fatbin;
    for (size_t at = 0; fatbin_read_next(arena, bytes, &at, &fatbin, diag);) {
        if (!fatbin.bytes.size)
            return true;
        vec_push(arena, fatbins, fatbin);
    }
    return false;
}

Bytes fatbin_head(Arena *arena, uint64_t entries_size) {
    ContainerHeader *header = arena_new(arena, ContainerHeader);
    *header = (ContainerHeader){FATBIN_MAGIC, CONTAINER_VERSION, sizeof *header, entries_size};
    return (Bytes){(const uint8_t *)header, sizeof *header};
}

Bytes fatbin_entry_head(Arena *arena, const FatbinEntry *entry) {
    Buffer head = {.arena = arena};
    buffer_add(&head, &entry->header, sizeof entry->header);
    buffer_add_bytes(&head, entry->tail);
    return buffer_bytes(&head);
}

Bytes fatbin_write(Arena *arena, const Fatbin *fatbin) {
    SCOPED_ARENA(heads);
    Buffer out = {.arena = arena};
    buffer_add_zeros(&out, sizeof(ContainerHeader));
    vec_each (entry, &fatbin->entries) {
        buffer_add_bytes(&out, fatbin_entry_head(&heads, entry));
        buffer_add_bytes(&out, entry->payload);
    }
    Bytes head = fatbin_head(&heads, out.size - sizeof(ContainerHeader));
    buffer_overwrite(&out, 0, head.data, head.size);
    return buffer_bytes(&out);
}

uint64_t fatbin_payload_offset(const Fatbin *fatbin, const FatbinEntry *entry) {
    uint64_t offset = sizeof(ContainerHeader) + entry->header.header_size;
    for (const FatbinEntry *earlier = fatbin->entries.items; earlier != entry; earlier++)
        offset += earlier->header.header_size + earlier->payload.size;
    return offset;
}

// A cubin made from Tile IR is for one chip, which only its copy of .nv.compat says.
static bool tail_says_one_chip(const FatbinEntry *entry) {
    if (!(entry->header.flags & FLAG_COMPAT_TAIL))
        return false;
    Reader tail = {.bytes = entry->tail};
    uint64_t at = entry->header.options_offset - sizeof entry->header;
    uint64_t start = read_u32(&tail, at) - sizeof entry->header;
    return read_u8(&tail, start) == 0 &&
           cubin_compat_is_for_one_chip(read_slice(&tail, start + 1, read_u32(&tail, at + 4)));
}

Arch fatbin_entry_arch(const FatbinEntry *entry) {
    uint64_t flags = entry->header.flags;
    bool is_for_one_chip = (flags & FLAG_THIS_CHIP) || tail_says_one_chip(entry);
    return (Arch){entry->header.sm, (char)(is_for_one_chip ? 'a' : flags & FLAG_FAMILY ? 'f' : 0)};
}

Codec fatbin_entry_codec(const FatbinEntry *entry) {
    uint64_t flags = (entry->group ? entry->group : entry)->header.flags;
    return flags & FLAG_ZSTD ? CODEC_ZSTD : flags & FLAG_LZ4 ? CODEC_LZ4 : CODEC_NONE;
}

Bytes fatbin_entry_options(Arena *arena, const FatbinEntry *entry) {
    Reader reader = {.bytes = fatbin_entry_head(arena, entry)};
    uint64_t at = entry->header.options_offset;
    return at ? read_slice(&reader, read_u32(&reader, at), read_u32(&reader, at + 4)) : (Bytes){0};
}

const char *fatbin_entry_source(Arena *arena, const FatbinEntry *entry) {
    Reader reader = {.bytes = fatbin_entry_head(arena, entry)};
    return bytes_to_string(
        arena, read_slice(&reader, entry->header.identifier_offset, entry->header.identifier_size));
}

const char *fatbin_entry_name(Arena *arena, const FatbinEntry *entry) {
    uint16_t kind = entry->header.kind;
    return arena_printf(arena, "%s %s", arch_name(arena, fatbin_entry_arch(entry)),
                        kind == FATBIN_PTX      ? "PTX"
                        : kind == FATBIN_CUBIN  ? "cubin"
                        : kind == FATBIN_LTO_IR ? "LTO IR"
                                                : "entry");
}

bool fatbin_entry_is_readable(const FatbinEntry *entry) {
    return !(entry->header.flags & (FLAG_OPAQUE | FLAG_OLD_COMPRESSION));
}

// Cuts off the zeros that pad a cubin to the container's alignment. An uncompressed entry does not
// record the cubin's own size, but a cubin ends with its section or program headers.
static Bytes without_padding(Bytes cubin) {
    Reader reader = {.bytes = cubin};
    Elf64_Ehdr header;
    read_into(&reader, 0, &header, sizeof header);
    uint64_t sections_end = header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr);
    uint64_t segments_end = header.e_phoff + header.e_phnum * sizeof(Elf64_Phdr);
    uint64_t end = sections_end > segments_end ? sections_end : segments_end;
    bool is_padded = end < cubin.size && align_up(end, FATBIN_ALIGNMENT) == cubin.size &&
                     !reader.overrun && bytes_all_zero(read_rest(&reader, end));
    return (Bytes){cubin.data, is_padded ? end : cubin.size};
}

bool fatbin_entry_decode(Arena *arena, const FatbinEntry *entry, Bytes *code, Diag *diag) {
    if (!fatbin_entry_is_readable(entry))
        return fail(diag, "it is stored in a form that only NVIDIA's tools can read");
    Codec codec = fatbin_entry_codec(entry);
    const FatbinEntry *holder = entry->group ? entry->group : entry;
    Bytes stored = holder->payload;
    if (codec != CODEC_NONE)
        stored.size = holder->header.compressed_size;
    if (entry->group
            ? !codec_decode_part(arena, codec, stored, entry->offset_in_group,
                                 entry->header.payload_size, code, diag)
            : !codec_decode(arena, codec, stored, entry->header.uncompressed_size, code, diag))
        return false;
    if (entry->header.kind == FATBIN_PTX && code->size)
        code->size = strnlen((const char *)code->data, code->size);
    else if (entry->header.kind == FATBIN_CUBIN)
        *code = without_padding(*code);
    return true;
}

bool fatbin_entry_pack(Arena *arena, FatbinEntry *entry, Bytes code, const Packing *packing,
                       Diag *diag) {
    Codec codec = packing->codec;
    if (entry->header.kind == FATBIN_PTX)
        code = (Bytes){(const uint8_t *)bytes_to_string(arena, code), code.size + 1};
    Packing own = *packing;
    if (own.is_smallest && entry->header.kind == FATBIN_CUBIN)
        cubin_add_breaks(arena, code, 0, &own.breaks);
    Bytes stored;
    if (!codec_encode(arena, &own, code, &stored, diag))
        return false;
    Buffer payload = {.arena = arena};
    buffer_add_bytes(&payload, stored);
    buffer_align(&payload, FATBIN_ALIGNMENT);
    entry->payload = buffer_bytes(&payload);
    entry->group = NULL;

    FatbinEntryHeader *header = &entry->header;
    header->flags &= ~(uint64_t)(FLAG_LZ4 | FLAG_ZSTD);
    header->flags |= codec == CODEC_ZSTD ? FLAG_ZSTD : codec == CODEC_LZ4 ? FLAG_LZ4 : 0;
    header->payload_size = payload.size;
    header->compressed_size = codec == CODEC_NONE ? 0 : (uint32_t)stored.size;
    header->uncompressed_size = codec == CODEC_NONE ? 0 : code.size;
    return true;
}

bool fatbin_entry_set_code(Arena *arena, FatbinEntry *entry, Bytes code, Codec codec, Diag *diag) {
    return fatbin_entry_pack(arena, entry, code, &(Packing){.codec = codec}, diag);
}

FatbinEntry fatbin_entry_new(uint16_t kind, Arch arch, unsigned major, unsigned minor) {
    uint64_t suffix = arch.suffix == 'a' ? FLAG_THIS_CHIP : arch.suffix == 'f' ? FLAG_FAMILY : 0;
    return (FatbinEntry){.header = {.kind = kind,
                                    .version = ENTRY_VERSION,
                                    .header_size = sizeof(FatbinEntryHeader),
                                    .code_major = (uint16_t)major,
                                    .code_minor = (uint16_t)minor,
                                    .sm = arch.sm,
                                    .flags = FLAG_64BIT | FLAG_LINUX | suffix}};
}

// Gives the entry a tail that holds only options. The tail starts with a descriptor: the offset of
// the options and their length. One zero byte is not counted in that length. It stands before
// binary data, and after text.
static void set_options(Arena *arena, FatbinEntry *entry, Bytes binary_data) {
    const uint32_t descriptor[] = {sizeof entry->header + 8, (uint32_t)binary_data.size};
    Buffer tail = {.arena = arena};
    buffer_add(&tail, descriptor, sizeof descriptor);
    buffer_add_zeros(&tail, 1);
    buffer_add_bytes(&tail, binary_data);
    entry->header.options_offset = sizeof entry->header;
    entry->header.header_size += (uint32_t)buffer_align(&tail, FATBIN_ALIGNMENT);
    entry->tail = buffer_bytes(&tail);
}

static bool add_entry(Arena *arena, Fatbin *fatbin, FatbinEntry entry, Bytes code, Codec codec,
                      Diag *diag) {
    if (!fatbin_entry_set_code(arena, &entry, code, codec, diag))
        return false;
    vec_push(arena, &fatbin->entries, entry);
    return true;
}

bool fatbin_add_ptx(Arena *arena, Fatbin *fatbin, Arch arch, Bytes ptx, Codec codec, Diag *diag) {
    PtxHeader header;
    if (!ptx_read_header(ptx, &header))
        return fail(diag, "the PTX does not start with .version and .target");
    FatbinEntry entry = fatbin_entry_new(FATBIN_PTX, arch, header.major, header.minor);
    entry.header.flags |= header.has_debug_info ? FLAG_DEBUG : 0;
    set_options(arena, &entry, (Bytes){0}); // NVIDIA's readers crash on PTX without a descriptor
    return add_entry(arena, fatbin, entry, ptx, codec, diag);
}

bool fatbin_add_cubin(Arena *arena, Fatbin *fatbin, Arch arch, Bytes cubin, Codec codec,
                      Diag *diag) {
    ElfFile elf;
    if (!elf_read(arena, cubin, &elf, diag))
        return false;
    FatbinEntry entry = fatbin_entry_new(FATBIN_CUBIN, arch, 1, elf.header.e_ident[EI_ABIVERSION]);
    const ElfSection *compat = elf_section_named(&elf, ".nv.compat");
    if (compat && arch.sm >= FATBIN_FIRST_SM_WITH_COMPAT_TAIL) {
        entry.header.flags |= FLAG_COMPAT_TAIL;
        set_options(arena, &entry, compat->bytes);
    }
    return add_entry(arena, fatbin, entry, cubin, codec, diag);
}
