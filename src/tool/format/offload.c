// Reads and writes LLVM's offload binaries. Each is a header, one or more entries, a list of
// properties for each entry, and the images. Version 2 allows several entries, and gives each
// property's value a size.
#include "format/offload.h"

#include "base/input_limits.h"
#include "base/text.h"

#include <string.h>

#define MAGIC 0xAD10FF10U

enum {
    ALIGNMENT = 8,
    NEWEST_VERSION = 2,
};

// Offsets count from the start of the binary.
typedef struct {
    uint32_t magic, version;
    uint64_t size;
    uint64_t entries_offset;
    uint64_t entry_size_or_count; // the size in version 1, the count in version 2
} Header;

typedef struct {
    uint16_t image_kind, offload_kind;
    uint32_t flags;
    uint64_t properties_offset, property_count;
    uint64_t image_offset, image_size;
} Entry;

typedef struct {
    uint64_t key_offset, value_offset; // version 2 adds the value's size
} Property;

bool offload_is_section(const char *name) {
    return text_equal(name, OFFLOAD_SECTION) || text_equal(name, OFFLOAD_PARTIAL_SECTION) ||
           text_equal(name, OFFLOAD_KEPT_SECTION);
}

bool offload_has_magic(Bytes bytes) {
    return read_u32(&(Reader){.bytes = bytes}, 0) == MAGIC;
}

// Properties may share their text, so what is copied for them is taken off `text_left`.
static OffloadImage read_image(Arena *arena, Reader *binary, uint32_t version, uint64_t at,
                               int64_t *text_left) {
    Entry entry;
    read_into(binary, at, &entry, sizeof entry);
    OffloadImage image = {.image_kind = entry.image_kind,
                          .offload_kind = entry.offload_kind,
                          .flags = entry.flags,
                          .image = read_slice(binary, entry.image_offset, entry.image_size)};
    for (uint64_t i = 0; i < entry.property_count && !binary->overrun; i++) {
        uint64_t pair = entry.properties_offset + i * (version == 1 ? 16 : 24);
        OffloadProperty property = {.key = read_string(binary, read_u64(binary, pair))};
        uint64_t value = read_u64(binary, pair + 8);
        Bytes text = version == 1 ? bytes_of_string(read_string(binary, value))
                                  : read_slice(binary, value, read_u64(binary, pair + 16));
        *text_left =
            i == LIMIT_PROPERTIES ? -1 : *text_left - (int64_t)(strlen(property.key) + text.size);
        if (*text_left < 0)
            break;
        property.value = bytes_to_string(arena, text);
        vec_push(arena, &image.properties, property);
    }
    return image;
}

unsigned offload_unknown_version(Bytes bytes) {
    Reader reader = {.bytes = bytes};
    for (size_t at = 0; at < bytes.size;) {
        Header header = {.size = 1}; // for a byte of padding
        if (read_u8(&reader, at) != 0) {
            read_into(&reader, at, &header, sizeof header);
            if (header.magic == MAGIC && header.version > NEWEST_VERSION)
                return header.version;
            if (header.magic != MAGIC || !header.size || header.size > bytes.size)
                break;
        }
        at += header.size;
    }
    return 0;
}

bool offload_read_all(Arena *arena, Bytes bytes, OffloadImages *images, Diag *diag) {
    *images = (OffloadImages){0};
    Reader reader = {.bytes = bytes};
    for (size_t at = 0; at < bytes.size;) {
        if (read_u8(&reader, at) == 0) { // alignment padding
            at++;
            continue;
        }
        Header header;
        read_into(&reader, at, &header, sizeof header);
        if (header.magic != MAGIC || header.version == 0 || header.size < sizeof header)
            return fail(diag, "damaged offload binary: no header at offset %zu; rebuild it", at);
        if (header.version > NEWEST_VERSION)
            return fail(diag, "offload binary version %u is newer than this fatweld; use LLVM 22",
                        header.version);
        Reader binary = {.bytes = read_slice(&reader, at, header.size)};
        uint64_t count = header.version == 1 ? 1 : header.entry_size_or_count;
        int64_t text_left = count > LIMIT_ENTRIES ? -1 : (int64_t)binary.bytes.size * LIMIT_OVERLAP;
        for (uint64_t i = 0; i < count && !binary.overrun && text_left >= 0; i++)
            vec_push(arena, images,
                     read_image(arena, &binary, header.version,
                                header.entries_offset + i * sizeof(Entry), &text_left));
        if (text_left < 0)
            return fail(diag,
                        "the offload binary at offset %zu is past the limit of %d images with "
                        "%d properties each, and %d times its size in all; rebuild it",
                        at, LIMIT_ENTRIES, LIMIT_PROPERTIES, LIMIT_OVERLAP);
        if (reader.overrun || binary.overrun)
            return fail(diag,
                        "damaged offload binary: the one at offset %zu is cut off; rebuild it", at);
        at += header.size;
    }
    return true;
}

size_t offload_write(Buffer *out, const OffloadImage *image) {
    size_t start = buffer_align(out, ALIGNMENT);
    Entry entry = {.image_kind = image->image_kind,
                   .offload_kind = image->offload_kind,
                   .flags = image->flags,
                   .properties_offset = sizeof(Header) + sizeof entry,
                   .property_count = image->properties.count,
                   .image_size = image->image.size};
    buffer_add_zeros(out, entry.properties_offset + entry.property_count * sizeof(Property));

    size_t at = start + entry.properties_offset;
    vec_each (property, &image->properties) {
        Property offsets = {.key_offset = buffer_add_c_string(out, property->key) - start};
        offsets.value_offset = buffer_add_c_string(out, property->value) - start;
        buffer_overwrite(out, at, &offsets, sizeof offsets);
        at += sizeof offsets;
    }
    entry.image_offset = buffer_align(out, ALIGNMENT) - start;
    buffer_add_bytes(out, image->image);

    Header header = {MAGIC, 1, buffer_align(out, ALIGNMENT) - start, sizeof header, sizeof entry};
    buffer_overwrite(out, start, &header, sizeof header);
    buffer_overwrite(out, start + sizeof header, &entry, sizeof entry);
    return start + entry.image_offset;
}

const char *offload_property(const OffloadImage *image, const char *key) {
    vec_each (property, &image->properties)
        if (text_equal(property->key, key))
            return property->value;
    return "";
}

const char *offload_target_name(const OffloadImage *image) {
    const char *arch = offload_property(image, "arch");
    return *arch && !text_equal(arch, "generic") ? arch : offload_property(image, "triple");
}
