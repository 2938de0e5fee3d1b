// Bitcode opens with a block that names its writer, as in LLVM22.1.0. Every release lays that block
// out alike: one abbreviation, then a record in it with a count and six bits for each character.
//
// The module's block follows. Its attributes and its triple come before it defines an abbreviation,
// so they are plain records: a code, a count and that many numbers.
#include "format/bitcode.h"

#include "base/text.h"

enum {
    BLOCK_HEADER_OFFSET = 4,
    IDENTIFICATION_HEADER = 1 | 13 << 2 | 5 << 10, // a block, its number, the width of its codes
    NAME_RECORD_OFFSET = 12,
    NAME_RECORD_START = 0x4300c62 | 4 << 27, // the abbreviation, and the code that chooses it
    NAME_OFFSET = 16,
    CHARACTER_BITS = 6,
    CHARACTERS_READ = 8,
};

bool bitcode_has_magic(Bytes bytes) {
    return bytes_start_with(bytes, "BC\xC0\xDE");
}

unsigned bitcode_llvm_major(Bytes bytes) {
    static const char alphabet[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";
    Reader reader = {.bytes = bytes};
    if (!bitcode_has_magic(bytes) ||
        read_u32(&reader, BLOCK_HEADER_OFFSET) != IDENTIFICATION_HEADER ||
        read_u32(&reader, NAME_RECORD_OFFSET) != NAME_RECORD_START)
        return 0;
    uint64_t bits = read_u64(&reader, NAME_OFFSET) >> CHARACTER_BITS; // past the count
    char name[CHARACTERS_READ + 1] = {0};
    for (size_t i = 0; i < CHARACTERS_READ; i++, bits >>= CHARACTER_BITS)
        name[i] = alphabet[bits % (1U << CHARACTER_BITS)];
    const char *version = text_after(name, "LLVM");
    return version ? (unsigned)strtoul(version, NULL, 10) : 0;
}

enum {
    ENTER_BLOCK = 1,
    PLAIN_RECORD = 3,
    MODULE_BLOCK = 8,
    ATTRIBUTES_BLOCK = 10,
    TRIPLE_RECORD = 2,
    WORD_BITS = 32,
};

typedef struct {
    Reader reader;
    uint64_t at;    // in bits
    unsigned width; // of the number that starts each item of this block
} Bits;

static uint64_t take_bits(Bits *bits, unsigned count) {
    uint64_t value = 0;
    for (unsigned i = 0; i < count; i++, bits->at++)
        value |= (uint64_t)(read_u8(&bits->reader, bits->at / 8) >> bits->at % 8 & 1) << i;
    return value;
}

// A number in chunks, each of which says in its top bit whether another follows.
static uint64_t take_number(Bits *bits, unsigned chunk_bits) {
    const uint64_t more = 1U << (chunk_bits - 1);
    uint64_t value = 0, chunk = more;
    for (unsigned shift = 0; (chunk & more) && shift < 64; shift += chunk_bits - 1) {
        chunk = take_bits(bits, chunk_bits);
        value |= (chunk & ~more) << shift;
    }
    return value;
}

// Gives a reader of the block's items, and moves past the block. Returns the block's number.
static uint64_t take_block(Bits *bits, Bits *inside) {
    uint64_t number = take_number(bits, 8), width = take_number(bits, 4);
    bits->at = align_up(bits->at, WORD_BITS);
    uint64_t words = take_bits(bits, WORD_BITS);
    *inside = (Bits){bits->reader, bits->at, width <= WORD_BITS ? (unsigned)width : 0};
    bits->at += words * WORD_BITS;
    return number;
}

// Keeps the low byte of each number, which is all of a character. Returns the record's code.
static uint64_t take_record(Bits *bits, Buffer *text) {
    uint64_t code = take_number(bits, CHARACTER_BITS);
    text->size = 0;
    for (uint64_t left = take_number(bits, CHARACTER_BITS); left && !bits->reader.overrun; left--)
        buffer_add(text, &(uint8_t){(uint8_t)take_number(bits, CHARACTER_BITS)}, 1);
    return code;
}

static const char *find_processor(Arena *arena, Bits attributes) {
    static const char key[] = "target-cpu";
    Buffer text = {.arena = arena};
    while (take_bits(&attributes, attributes.width) == PLAIN_RECORD) {
        take_record(&attributes, &text);
        const char *all = buffer_text(&text);
        const uint8_t *found = bytes_find(buffer_bytes(&text), key, sizeof key);
        if (found)
            return all + (found - text.data) + sizeof key;
    }
    return NULL;
}

static bool read_module(Arena *arena, Bits module, BitcodeTarget *target) {
    Buffer text = {.arena = arena};
    while (!target->triple && !module.reader.overrun) {
        Bits inside;
        uint64_t item = take_bits(&module, module.width);
        if (item != ENTER_BLOCK && item != PLAIN_RECORD)
            return false;
        if (item == PLAIN_RECORD && take_record(&module, &text) == TRIPLE_RECORD)
            target->triple = buffer_text(&text);
        if (item == ENTER_BLOCK && take_block(&module, &inside) == ATTRIBUTES_BLOCK) {
            inside.reader.bytes = read_slice(&module.reader, 0, module.at / 8);
            target->processor = find_processor(arena, inside);
        }
    }
    return !module.reader.overrun;
}

bool bitcode_read_target(Arena *arena, Bytes bytes, BitcodeTarget *target) {
    *target = (BitcodeTarget){0};
    Bits file = {{.bytes = bytes}, WORD_BITS, .width = 2}, block;
    while (bitcode_has_magic(bytes) && take_bits(&file, file.width) == ENTER_BLOCK)
        if (take_block(&file, &block) == MODULE_BLOCK)
            return read_module(arena, block, target);
    return false;
}
