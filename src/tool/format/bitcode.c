// Bitcode opens with a block that names its writer, as in LLVM22.1.0. Every release lays that block
// out alike: one abbreviation, then a record in it with a count and six bits for each character.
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
