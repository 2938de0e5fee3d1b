// The tail of a concatenated entry is a count, a size, and then each member's header and tail as an
// ordinary uncompressed entry has them. But a member's header_size is its offset in the decoded
// payload, so the length of its tail has to be worked out from the fields that point there.
#include "format/fatbin_concat.h"

#include "base/input_limits.h"
#include "format/cubin_breaks.h"

typedef struct {
    uint32_t count, size; // the size counts these two fields
} Listing;

// The size of a member's header and tail together, given the bytes from its header on.
static uint64_t head_size(const FatbinEntryHeader *header, Bytes bytes) {
    Reader reader = {.bytes = bytes};
    uint64_t end = sizeof *header, options = header->options_offset;
    if (header->identifier_offset)
        end = (uint64_t)header->identifier_offset + header->identifier_size + 1;
    if (options && read_u32(&reader, options))
        end = (uint64_t)read_u32(&reader, options) + read_u32(&reader, options + 4) + 1;
    else if (options)
        end = options + 2 * sizeof(uint32_t);
    return align_up(end, FATBIN_ALIGNMENT);
}

FatbinEntries fatbin_list_members(Arena *arena, const FatbinEntry *entry) {
    FatbinEntries members = {0};
    Reader reader = {.bytes = entry->tail};
    Listing listing;
    read_into(&reader, 0, &listing, sizeof listing);
    if (entry->header.kind != FATBIN_CONCATENATED || fatbin_entry_codec(entry) == CODEC_NONE ||
        !fatbin_entry_is_readable(entry) || listing.count > LIMIT_MEMBERS)
        return members;
    uint64_t at = sizeof listing, room = entry->header.uncompressed_size;
    for (uint32_t i = 0; i < listing.count; i++) {
        FatbinEntry member = {.group = entry};
        FatbinEntryHeader *header = &member.header;
        read_into(&reader, at, header, sizeof *header);
        uint64_t size = head_size(header, read_rest(&reader, at));
        member.tail = read_slice(&reader, at + sizeof *header, size - sizeof *header);
        member.offset_in_group = header->header_size;
        header->header_size = (uint32_t)size;
        if (reader.overrun || header->compressed_size || !fatbin_entry_is_readable(&member) ||
            header->payload_size > room || member.offset_in_group > room - header->payload_size)
            return (FatbinEntries){0};
        vec_push(arena, &members, member);
        at += size;
    }
    return at == listing.size ? members : (FatbinEntries){0};
}

bool fatbin_separate(Arena *arena, Fatbin *fatbin, Diag *diag) {
    FatbinEntries entries = {0};
    vec_each (entry, &fatbin->entries) {
        FatbinEntries members = fatbin_list_members(arena, entry);
        vec_each (member, &members) {
            SCOPED_ARENA(temporary);
            Bytes code;
            if (!fatbin_entry_decode(&temporary, member, &code, diag) ||
                !fatbin_entry_set_code(arena, member, code, fatbin_entry_codec(entry), diag))
                return fail_in(diag, fatbin_entry_name(&temporary, member));
            vec_push(arena, &entries, *member);
        }
        if (!members.count)
            vec_push(arena, &entries, *entry);
    }
    fatbin->entries = entries;
    return true;
}

// Like NVIDIA's fatbinary, this makes one group of PTX, one of cubins before sm_100, and one of
// later cubins. An entry stays out of every group if its tail's length cannot be worked out from
// its header, because a reader would then lose its place in the listing.
unsigned fatbin_group_number(const FatbinEntry *entry) {
    enum {
        NO_GROUP,
        ALL_PTX,
        OLDER_CUBINS,
        NEWER_CUBINS
    };
    SCOPED_ARENA(arena);
    const FatbinEntryHeader *header = &entry->header;
    Reader head = {.bytes = fatbin_entry_head(&arena, entry)};
    if (!fatbin_entry_is_readable(entry) || head_size(header, head.bytes) != head.bytes.size ||
        (header->identifier_offset && !header->identifier_size) ||
        (header->options_offset && !read_u32(&head, header->options_offset)))
        return NO_GROUP;
    if (header->kind == FATBIN_CUBIN)
        return header->sm < FATBIN_FIRST_SM_WITH_COMPAT_TAIL ? OLDER_CUBINS : NEWER_CUBINS;
    return header->kind == FATBIN_PTX ? ALL_PTX : NO_GROUP;
}

bool fatbin_concatenate(Arena *arena, const FatbinEntries *members, const Packing *packing,
                        FatbinEntry *group, Diag *diag) {
    SCOPED_ARENA(temporary);
    Buffer tail = {.arena = arena}, plain = {.arena = &temporary};
    Packing own = *packing;
    buffer_add_zeros(&tail, sizeof(Listing));
    vec_each (original, members) {
        SCOPED_ARENA(decoded);
        FatbinEntry member = *original;
        Bytes code;
        if (!fatbin_entry_decode(&decoded, original, &code, diag) ||
            !fatbin_entry_set_code(&decoded, &member, code, CODEC_NONE, diag))
            return false;
        if (own.is_smallest && member.header.kind == FATBIN_CUBIN)
            cubin_add_breaks(&temporary, code, plain.size, &own.breaks);
        member.header.header_size = (uint32_t)buffer_add_bytes(&plain, member.payload);
        buffer_add_bytes(&tail, fatbin_entry_head(&decoded, &member));
    }
    Listing listing = {(uint32_t)members->count, (uint32_t)tail.size};
    buffer_overwrite(&tail, 0, &listing, sizeof listing);
    *group = fatbin_entry_new(FATBIN_CONCATENATED, (Arch){0}, 0, 1);
    group->header.options_offset = sizeof group->header;
    group->header.header_size += listing.size;
    group->tail = buffer_bytes(&tail);
    return fatbin_entry_pack(arena, group, buffer_bytes(&plain), &own, diag);
}
