#include "format/codec.h"

#include "base/input_limits.h"

#include <inttypes.h>
#include <lz4.h>
#include <strings.h>
#include <zstd.h>

#define MAX_SIZE ((uint64_t)LIMIT_DECODED_SIZE)

static const char *const names[] = {
    [CODEC_NONE] = "none", [CODEC_LZ4] = "lz4", [CODEC_ZSTD] = "zstd"};

const char *codec_name(Codec codec) {
    return names[codec];
}

bool codec_parse(const char *name, Codec *codec, Diag *diag) {
    for (size_t i = 0; i < CODEC_COUNT; i++)
        if (strcasecmp(name, names[i]) == 0) {
            *codec = (Codec)i;
            return true;
        }
    return fail(diag, "--compress takes zstd, lz4 or none, not '%s'", name);
}

bool codec_decode(Arena *arena, Codec codec, Bytes packed, uint64_t size, Bytes *plain,
                  Diag *diag) {
    if (codec == CODEC_NONE) {
        *plain = packed;
        return true;
    }
    if (size > MAX_SIZE || packed.size > MAX_SIZE)
        return fail(diag, "it declares %" PRIu64 " bytes, past the limit of %" PRIu64, size,
                    MAX_SIZE);
    // Neither can expand further than this, so a wrong size is found before it costs memory.
    bool is_possible = size / (codec == CODEC_ZSTD ? 1 << 15 : 1 << 8) <= packed.size;
    char *out = is_possible ? arena_try_alloc(arena, size) : NULL;
    if (is_possible && !out)
        return fail(diag, "there is not enough memory for its %" PRIu64 " bytes", size);
    uint64_t decoded = !out ? 0
                       : codec == CODEC_ZSTD
                           ? ZSTD_decompress(out, size, packed.data, packed.size)
                           : (uint64_t)LZ4_decompress_safe((const char *)packed.data, out,
                                                           (int)packed.size, (int)size);
    if (decoded != size)
        return fail(diag, "its %s data is damaged: it does not expand to %" PRIu64 " bytes",
                    codec == CODEC_ZSTD ? "zstd" : "LZ4", size);
    *plain = (Bytes){(const uint8_t *)out, size};
    return true;
}

bool codec_encode(Arena *arena, Codec codec, Bytes plain, Bytes *packed, Diag *diag) {
    if (codec == CODEC_NONE) {
        *packed = plain;
        return true;
    }
    if (plain.size > MAX_SIZE)
        return fail(diag, "%zu bytes are too many to compress as one entry", plain.size);
    size_t room = codec == CODEC_ZSTD ? ZSTD_compressBound(plain.size)
                                      : (size_t)LZ4_compressBound((int)plain.size);
    char *out = arena_alloc(arena, room);
    size_t size = codec == CODEC_ZSTD
                      ? ZSTD_compress(out, room, plain.data, plain.size, ZSTD_CLEVEL_DEFAULT)
                      : (size_t)LZ4_compress_default((const char *)plain.data, out, (int)plain.size,
                                                     (int)room);
    if (size == 0 || size > room)
        return fail(diag, "compression failed");
    *packed = (Bytes){(const uint8_t *)out, size};
    return true;
}
