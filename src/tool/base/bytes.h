// Views of bytes, the one reader that untrusted bytes go through, and a buffer to write into.
// Integers are little-endian, as is every machine that fatweld runs on.
#pragma once

#include "base/arena.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    const uint8_t *data;
    size_t size;
} Bytes;

Bytes bytes_of_string(const char *text);

// These two are inline so that a literal's length is a constant: a link tests every symbol.
static inline bool bytes_start_with(Bytes bytes, const char *prefix) {
    size_t length = strlen(prefix);
    return !length || (bytes.size >= length && memcmp(bytes.data, prefix, length) == 0);
}

static inline bool bytes_equal(Bytes bytes, const char *text) {
    return bytes.size == strlen(text) && bytes_start_with(bytes, text);
}

// The first place that holds the wanted bytes, or null.
const uint8_t *bytes_find(Bytes bytes, const void *wanted, size_t size);
bool bytes_contain(Bytes bytes, const char *text);
bool bytes_all_zero(Bytes bytes);
// Some editors put a byte order mark before UTF-8 text.
Bytes bytes_without_byte_order_mark(Bytes text);
char *bytes_to_string(Arena *arena, Bytes bytes);

// A read outside the bytes yields zeros and sets overrun, which stays set.
// So a parser reads a whole header and checks once.
typedef struct {
    Bytes bytes;
    bool overrun;
} Reader;

Bytes read_slice(Reader *reader, uint64_t offset, uint64_t size);
Bytes read_rest(Reader *reader, uint64_t offset);
void read_into(Reader *reader, uint64_t offset, void *out, size_t size);
uint8_t read_u8(Reader *reader, uint64_t offset);
uint16_t read_u16(Reader *reader, uint64_t offset);
uint32_t read_u32(Reader *reader, uint64_t offset);
uint64_t read_u64(Reader *reader, uint64_t offset);
// The string must end inside the bytes.
const char *read_string(Reader *reader, uint64_t offset);

// Starts as {.arena = arena}.
typedef struct {
    Arena *arena;
    uint8_t *data;
    size_t size, capacity;
} Buffer;

// These return the offset at which the new bytes start.
size_t buffer_add(Buffer *buffer, const void *data, size_t size);
size_t buffer_add_bytes(Buffer *buffer, Bytes bytes);
size_t buffer_add_zeros(Buffer *buffer, size_t count);
size_t buffer_add_c_string(Buffer *buffer, const char *text); // with its NUL

__attribute__((format(printf, 2, 3))) void buffer_printf(Buffer *buffer, const char *format, ...);
// Pads with zeros and returns the new size.
size_t buffer_align(Buffer *buffer, size_t alignment);
// Replaces bytes that were added earlier.
void buffer_overwrite(Buffer *buffer, size_t offset, const void *data, size_t size);
Bytes buffer_bytes(const Buffer *buffer);
// The contents as a C string, valid until the buffer grows.
const char *buffer_text(Buffer *buffer);

static inline uint64_t align_up(uint64_t value, uint64_t alignment) {
    return (value + alignment - 1) / alignment * alignment;
}
