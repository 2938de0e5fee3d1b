// Reads an archive into a list of its members, among them the symbol index and the table of long
// names. Writing copies those two as they are, and only corrects the offsets in the index. So a
// member may change its size, but not its name or the symbols that it offers.
#include "elf/archive.h"

#include "base/file.h"
#include "base/text.h"

#include <ar.h>
#include <string.h>

#define THIN_MAGIC "!<thin>\n"

bool archive_has_magic(Bytes bytes) {
    return bytes_start_with(bytes, ARMAG) || bytes_start_with(bytes, THIN_MAGIC);
}

// The size of the index's integers, or 0 for any other member.
static size_t index_word_size(const ArchiveMember *member) {
    return bytes_start_with(member->header, "/ ")        ? 4
           : bytes_start_with(member->header, "/SYM64/") ? 8
                                                         : 0;
}

static const char *text_until(Arena *arena, Bytes bytes, const char *end) {
    const uint8_t *found = bytes_find(bytes, end, strlen(end));
    if (found)
        bytes.size = (size_t)(found - bytes.data);
    return bytes_to_string(arena, bytes);
}

static const char *member_name(Arena *arena, const struct ar_hdr *header, Reader *long_names) {
    const char *field = arena_strndup(arena, header->ar_name, sizeof header->ar_name);
    if (field[0] != '/')
        return text_until(arena, bytes_of_string(field), "/");
    return text_until(arena, read_rest(long_names, strtoull(field + 1, NULL, 10)), "/\n");
}

static bool read_thin_member(Arena *arena, const char *path, ArchiveMember *member, Diag *diag) {
    int folder_length = member->name[0] == '/' ? 0 : (int)(path_base_name(path) - path);
    member->path = arena_printf(arena, "%.*s%s", folder_length, path, member->name);
    return file_read(arena, member->path, &member->bytes, diag);
}

static bool read_members(Arena *arena, const char *path, Bytes bytes, bool needs_all,
                         Archive *archive, Diag *diag) {
    *archive = (Archive){0};
    Reader reader = {.bytes = bytes}, long_names = {0};
    bool is_thin = bytes_start_with(bytes, THIN_MAGIC);
    for (uint64_t at = SARMAG; at < bytes.size; at = align_up(at, 2)) {
        struct ar_hdr header;
        read_into(&reader, at, &header, sizeof header);
        ArchiveMember member = {.header = read_slice(&reader, at, sizeof header), .offset = at};
        at += sizeof header;

        bool holds_names = bytes_start_with(member.header, "// ");
        if (!holds_names && !index_word_size(&member))
            member.name = member_name(arena, &header, &long_names);
        if (!is_thin || !member.name) {
            const char *size = arena_strndup(arena, header.ar_size, sizeof header.ar_size);
            member.bytes = read_slice(&reader, at, strtoull(size, NULL, 10));
            at += member.bytes.size;
        }
        if (reader.overrun || long_names.overrun || memcmp(header.ar_fmag, ARFMAG, 2) != 0)
            return fail(diag, "damaged archive: the member at offset %zu is cut off; rebuild it",
                        (size_t)member.offset);
        if (is_thin && member.name) {
            Diag ignored = {.arena = arena};
            if (!read_thin_member(arena, path, &member, needs_all ? diag : &ignored) && needs_all)
                return false;
        }
        if (holds_names)
            long_names.bytes = member.bytes;
        vec_push(arena, archive, member);
    }
    return true;
}

bool archive_read(Arena *arena, const char *path, Bytes bytes, Archive *archive, Diag *diag) {
    return read_members(arena, path, bytes, true, archive, diag);
}

bool archive_read_for_link(Arena *arena, const char *path, Bytes bytes, Archive *archive,
                           Diag *diag) {
    return read_members(arena, path, bytes, false, archive, diag);
}

static uint64_t read_big_endian(Reader *reader, uint64_t offset, size_t size) {
    return size == 4 ? __builtin_bswap32(read_u32(reader, offset))
                     : __builtin_bswap64(read_u64(reader, offset));
}

static int compare_offsets(const void *offset, const void *member) {
    return ORDER(*(const uint64_t *)offset, ((const ArchiveMember *)member)->offset);
}

// The index is a count, then a member's offset for each symbol, then the names.
static bool move_index(const Archive *archive, const uint64_t *new_offsets, Buffer *out,
                       Diag *diag) {
    size_t word = index_word_size(&archive->items[0]);
    Reader index = {.bytes = archive->items[0].bytes};
    uint64_t count = word ? read_big_endian(&index, 0, word) : 0;
    for (uint64_t i = 1; i <= count; i++) {
        uint64_t old = read_big_endian(&index, i * word, word);
        const ArchiveMember *member =
            bsearch(&old, archive->items, archive->count, sizeof *member, compare_offsets);
        if (!member)
            return fail(diag, "damaged archive: its index names no member; run ranlib on it");
        uint64_t moved = new_offsets[member - archive->items];
        if (word == 4 && moved > UINT32_MAX)
            return fail(diag, "the archive would grow past 4 GiB; split it");
        moved = __builtin_bswap64(moved << (64 - 8 * word)); // big-endian, in its first bytes
        buffer_overwrite(out, SARMAG + sizeof(struct ar_hdr) + i * word, &moved, word);
    }
    return true;
}

bool archive_write(Arena *arena, const Archive *archive, Bytes *bytes, Diag *diag) {
    Buffer out = {.arena = arena};
    buffer_add(&out, ARMAG, SARMAG);
    uint64_t *new_offsets = arena_array(arena, uint64_t, archive->count);
    vec_each (member, archive) {
        new_offsets[member - archive->items] =
            buffer_add(&out, member->header.data, offsetof(struct ar_hdr, ar_size));
        buffer_printf(&out, "%-10zu" ARFMAG, member->bytes.size);
        buffer_add_bytes(&out, member->bytes);
        buffer_add(&out, "\n", out.size % 2);
    }
    *bytes = buffer_bytes(&out);
    return !archive->count || move_index(archive, new_offsets, &out, diag);
}
