// Every read goes through read_slice, which holds the one bounds check.
#include "base/bytes.h"

#include "base/lanes.h"

#include <assert.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "fatweld needs a little-endian machine");

Bytes bytes_of_string(const char *text) {
    return (Bytes){(const uint8_t *)text, strlen(text)};
}

// For each of 16 places: whether the word's first and last bytes match there.
static inline Halves ends_match(const uint8_t *place, const uint8_t *word, size_t size) {
    return (Halves)((*(const Lanes *)place == word[0]) &
                    (*(const Lanes *)(place + size - 1) == word[size - 1]));
}

// Passes over 64 places at a time, for as long as the word can start at none of them.
static size_t skip_misses(Bytes bytes, size_t at, const uint8_t *word, size_t size) {
    for (; at + 5 * sizeof(Lanes) + size <= bytes.size; at += 4 * sizeof(Lanes)) {
        const uint8_t *place = bytes.data + at;
        Halves hits = ends_match(place, word, size) | ends_match(place + 16, word, size) |
                      ends_match(place + 32, word, size) | ends_match(place + 48, word, size);
        if (hits[0] | hits[1])
            break;
    }
    return at;
}

// A link searches megabytes of names for short words. There, testing many places at once by the
// word's first and last bytes is several times faster than memmem.
const uint8_t *bytes_find(Bytes bytes, const void *wanted, size_t size) {
    const uint8_t *word = wanted;
    size_t at = 0;
    for (; size && at + sizeof(Lanes) + size <= bytes.size; at += sizeof(Lanes)) {
        if (at % (4 * sizeof(Lanes)) == 0)
            at = skip_misses(bytes, at, word, size);
        const uint8_t *place = bytes.data + at;
        Halves hits = ends_match(place, word, size);
        for (size_t half = 0; half < 2 && (hits[0] | hits[1]); half++)
            for (uint64_t bits = hits[half] & 0x0101010101010101U; bits; bits &= bits - 1) {
                const uint8_t *candidate = place + 8 * half + __builtin_ctzll(bits) / 8;
                if (memcmp(candidate, word, size) == 0)
                    return candidate;
            }
    }
    return bytes.size ? memmem(bytes.data + at, bytes.size - at, word, size) : NULL;
}

bool bytes_contain(Bytes bytes, const char *text) {
    return bytes_find(bytes, text, strlen(text)) != NULL;
}

bool bytes_all_zero(Bytes bytes) {
    for (size_t i = 0; i < bytes.size; i++)
        if (bytes.data[i])
            return false;
    return true;
}

Bytes bytes_without_byte_order_mark(Bytes text) {
    return bytes_start_with(text, "\xEF\xBB\xBF") ? (Bytes){text.data + 3, text.size - 3} : text;
}

char *bytes_to_string(Arena *arena, Bytes bytes) {
    return arena_strndup(arena, (const char *)bytes.data, bytes.size);
}

Bytes read_slice(Reader *reader, uint64_t offset, uint64_t size) {
    if (offset > reader->bytes.size || size > reader->bytes.size - offset) {
        reader->overrun = true;
        return (Bytes){0};
    }
    return (Bytes){reader->bytes.data ? reader->bytes.data + offset : NULL, size};
}

Bytes read_rest(Reader *reader, uint64_t offset) {
    return read_slice(reader, offset, reader->bytes.size - offset);
}

void read_into(Reader *reader, uint64_t offset, void *out, size_t size) {
    Bytes slice = read_slice(reader, offset, size);
    if (slice.data)
        memcpy(out, slice.data, size);
    else
        memset(out, 0, size);
}

static uint64_t read_integer(Reader *reader, uint64_t offset, size_t size) {
    uint64_t value = 0;
    read_into(reader, offset, &value, size);
    return value;
}

uint8_t read_u8(Reader *reader, uint64_t offset) {
    return (uint8_t)read_integer(reader, offset, 1);
}

uint16_t read_u16(Reader *reader, uint64_t offset) {
    return (uint16_t)read_integer(reader, offset, 2);
}

uint32_t read_u32(Reader *reader, uint64_t offset) {
    return (uint32_t)read_integer(reader, offset, 4);
}

uint64_t read_u64(Reader *reader, uint64_t offset) {
    return read_integer(reader, offset, 8);
}

const char *read_string(Reader *reader, uint64_t offset) {
    Bytes rest = read_rest(reader, offset);
    if (rest.data && memchr(rest.data, 0, rest.size))
        return (const char *)rest.data;
    reader->overrun = true;
    return "";
}

// Always leaves room for the NUL that buffer_text adds.
static size_t extend(Buffer *buffer, size_t count) {
    size_t offset = buffer->size;
    buffer->size += count;
    if (buffer->size >= buffer->capacity || !buffer->data) {
        buffer->capacity = buffer->size + offset + 64;
        buffer->data = arena_resize(buffer->arena, buffer->data, buffer->capacity);
    }
    return offset;
}

size_t buffer_add(Buffer *buffer, const void *data, size_t size) {
    size_t offset = extend(buffer, size);
    buffer_overwrite(buffer, offset, data, size);
    return offset;
}

size_t buffer_add_bytes(Buffer *buffer, Bytes bytes) {
    return buffer_add(buffer, bytes.data, bytes.size);
}

size_t buffer_add_zeros(Buffer *buffer, size_t count) {
    size_t offset = extend(buffer, count);
    memset(buffer->data + offset, 0, count);
    return offset;
}

size_t buffer_add_c_string(Buffer *buffer, const char *text) {
    return buffer_add(buffer, text, strlen(text) + 1);
}

void buffer_printf(Buffer *buffer, const char *format, ...) {
    SCOPED_ARENA(temporary);
    va_list args;
    va_start(args, format);
    buffer_add_bytes(buffer, bytes_of_string(arena_vprintf(&temporary, format, args)));
    va_end(args);
}

size_t buffer_align(Buffer *buffer, size_t alignment) {
    buffer_add_zeros(buffer, align_up(buffer->size, alignment) - buffer->size);
    return buffer->size;
}

void buffer_overwrite(Buffer *buffer, size_t offset, const void *data, size_t size) {
    assert(offset <= buffer->size && size <= buffer->size - offset);
    if (size)
        memcpy(buffer->data + offset, data, size);
}

Bytes buffer_bytes(const Buffer *buffer) {
    return (Bytes){buffer->data, buffer->size};
}

const char *buffer_text(Buffer *buffer) {
    size_t end = extend(buffer, 0);
    buffer->data[end] = 0;
    return (const char *)buffer->data;
}
