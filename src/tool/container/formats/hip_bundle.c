// clang's offload bundles, in which HIP keeps code for AMD GPUs.
//
// A bundle is a table of entries, each with an offset, a size and an ID such as
// hipv4-amdgcn-amd-amdhsa--gfx90a, and then their bytes. It may be compressed as a whole, behind a
// header of its own. An object for a later device link has no table, but a section for each ID.
#include "base/input_limits.h"
#include "container/format.h"

#include <string.h>

#define MAGIC "__CLANG_OFFLOAD_BUNDLE__"
#define COMPRESSED_MAGIC "CCOB"

enum {
    METHOD_ZSTD = 1, // and 0 is zlib
    NEWEST_COMPRESSED_VERSION = 3,
    LONGEST_ID = 256,
    TABLE_START = sizeof MAGIC - 1 + sizeof(uint64_t),
};

// A row of the table, which is followed by the text of its ID.
typedef struct {
    uint64_t offset, size, id_size;
} Entry;

typedef struct {
    Codec codec;
    Bytes stored;
    uint64_t size; // once it is decoded
} Bundle;

static bool owns_section(const char *name) {
    return text_equal(name, ".hip_fatbin") ||
           (text_starts_with(name, MAGIC) && !text_starts_with(name, MAGIC "host-"));
}

static bool starts_file(Bytes bytes) {
    return bytes_start_with(bytes, MAGIC) || bytes_start_with(bytes, COMPRESSED_MAGIC);
}

// Tells an entry's target from its ID, and its kind from its first bytes. Those are not known, and
// `start` is empty, in a compressed bundle.
static Code describe(const char *id, Bytes start) {
    const char *processor = strstr(id, "-gfx"), *after_triple = strstr(id, "--");
    const char *target = processor ? processor + 1 : after_triple ? after_triple + 2 : id;
    Code code = {.kind = CODE_OTHER, .target = target_named(*target ? target : id)};
    if (bytes_start_with(start, "BC\xC0\xDE"))
        code.kind = CODE_BITCODE;
    else if (processor && (!start.size || bytes_start_with(start, ELFMAG)))
        code.kind = CODE_HSACO;
    code.is_unknown = code.kind == CODE_OTHER || !processor;
    return code;
}

static void add_entry(Arena *arena, Container *container, const Bundle *bundle, Entry entry,
                      const char *id) {
    bool is_compressed = bundle->codec != CODEC_NONE;
    Bytes stored = is_compressed
                       ? bundle->stored
                       : read_slice(&(Reader){.bytes = bundle->stored}, entry.offset, entry.size);
    Entry *kept = arena_new(arena, Entry);
    *kept = entry;
    Code code = describe(id, is_compressed ? (Bytes){0} : stored);
    code.codec = bundle->codec;
    code.is_concatenated = is_compressed;
    code.stored = stored;
    code.size = entry.size;
    code.parsed = kept;
    container_add_code(arena, container, code);
}

// Sets the end to that of the table or of the last entry, whichever is later.
static bool read_table(Arena *arena, Bytes start, const Bundle *bundle, Container *container,
                       uint64_t *end, Diag *diag) {
    Reader table = {.bytes = start};
    uint64_t count = read_u64(&table, strlen(MAGIC)), at = TABLE_START;
    if (!bytes_start_with(start, MAGIC) || table.overrun)
        return fail(diag, "damaged HIP bundle: it has no table of entries; rebuild it");
    if (count > LIMIT_MEMBERS)
        return fail(diag, "a HIP bundle has more entries than the limit of %d; split it",
                    LIMIT_MEMBERS);
    *end = at;
    for (uint64_t number = 1; number <= count; number++) {
        Entry entry;
        read_into(&table, at, &entry, sizeof entry);
        Bytes id = read_slice(&table, at + sizeof entry, entry.id_size);
        if (table.overrun || id.size > LONGEST_ID || entry.offset > bundle->size ||
            entry.size > bundle->size - entry.offset)
            return fail(diag, "damaged HIP bundle: entry %zu does not fit; rebuild it",
                        (size_t)number);
        at += sizeof entry + id.size;
        *end = at > *end ? at : *end;
        *end = entry.offset + entry.size > *end ? entry.offset + entry.size : *end;
        if (entry.size && !bytes_start_with(id, "host-"))
            add_entry(arena, container, bundle, entry, bytes_to_string(arena, id));
    }
    return true;
}

static Bytes up_to_next_header(Bytes rest) {
    const uint8_t *next = bytes_find(read_rest(&(Reader){.bytes = rest}, 1), COMPRESSED_MAGIC,
                                     strlen(COMPRESSED_MAGIC));
    return (Bytes){rest.data, next ? (size_t)(next - rest.data) : rest.size};
}

// After the magic, the version and the method come the whole size (from version 2 on), the decoded
// size, and a hash. Both sizes have 64 bits from version 3 on.
static bool read_compressed(Arena *arena, Bytes rest, Container *container, Diag *diag) {
    Reader header = {.bytes = rest};
    unsigned version = read_u16(&header, 4), method = read_u16(&header, 6);
    if (!version || version > NEWEST_COMPRESSED_VERSION || method > METHOD_ZSTD) {
        container_set_unknown(
            arena, container, up_to_next_header(rest),
            arena_printf(arena, "compressed bundle of version %u, method %u", version, method));
        return true;
    }
    Bundle bundle = {.codec = method == METHOD_ZSTD ? CODEC_ZSTD : CODEC_ZLIB};
    uint64_t whole_size = version == 1   ? up_to_next_header(rest).size
                          : version == 2 ? read_u32(&header, 8)
                                         : read_u64(&header, 8);
    size_t hash_offset = version == 1 ? 12 : version == 2 ? 16 : 24;
    bundle.size = version == 3 ? read_u64(&header, 16) : read_u32(&header, hash_offset - 4);
    Reader whole = {.bytes = read_slice(&header, 0, whole_size)};
    bundle.stored = read_rest(&whole, hash_offset + sizeof(uint64_t));
    if (header.overrun || whole.overrun)
        return fail(diag, "damaged HIP bundle: it is cut off; rebuild it");
    container->bytes = whole.bytes;

    SCOPED_ARENA(temporary);
    const uint64_t largest_table = TABLE_START + LIMIT_MEMBERS * (sizeof(Entry) + LONGEST_ID);
    Bytes start;
    if (!codec_decode_part(&temporary, bundle.codec, bundle.stored, 0,
                           bundle.size < largest_table ? bundle.size : largest_table, &start, diag))
        return fail_in(diag, "damaged HIP bundle");
    if (!read_table(arena, start, &bundle, container, &(uint64_t){0}, diag))
        return false;
    container_share_stored_size(container, 0);
    return true;
}

static bool read_bundle(Arena *arena, Bytes bytes, size_t offset, Container *container,
                        Diag *diag) {
    Bytes rest = read_rest(&(Reader){.bytes = bytes}, offset);
    Bundle plain = {CODEC_NONE, rest, rest.size};
    const char *id = container->section ? text_after(container->section->name, MAGIC) : NULL;
    if (id) {
        container->bytes = rest;
        container->is_piece = true;
        add_entry(arena, container, &plain, (Entry){.size = rest.size}, id);
        return true;
    }
    if (bytes_start_with(rest, COMPRESSED_MAGIC))
        return read_compressed(arena, rest, container, diag);
    if (!starts_file(rest)) { // some of ROCm's packaging tools leave other things in the section
        container_set_unknown(arena, container, rest, "kind of bundle");
        return true;
    }
    uint64_t end;
    if (!read_table(arena, rest, &plain, container, &end, diag))
        return false;
    container->bytes = (Bytes){rest.data, end};
    return true;
}

static bool decode(Arena *arena, const Code *code, Bytes *bytes, Diag *diag) {
    const Entry *entry = code->parsed;
    return code->codec == CODEC_NONE || codec_decode_part(arena, code->codec, code->stored,
                                                          entry->offset, entry->size, bytes, diag);
}

const ContainerFormat hip_bundle_format = {
    .name = "hip-bundle",
    .title = "HIP bundles",
    .owns_section = owns_section,
    .starts_file = starts_file,
    .signatures = {MAGIC, COMPRESSED_MAGIC},
    .read = read_bundle,
    .decode = decode,
};
