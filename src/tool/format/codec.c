// Compression through zstd, LZ4 and zlib. A size that the input declares is held against the
// greatest ratio that its codec can reach before any memory is taken, so a few damaged bytes cannot
// ask for gigabytes.
#include "format/codec.h"

#include "base/input_limits.h"

#define ZLIB_CONST
#include <inttypes.h>
#include <limits.h>
#include <lz4hc.h>
#include <strings.h>
#include <zlib.h>
#include <zstd.h>

#define MAX_SIZE ((uint64_t)LIMIT_DECODED_SIZE)

enum {
    SKIP_STEP = 1 << 17,
    BLOCK_HEADER_SIZE = 3,
    // NVIDIA's --compress-mode=size uses this level, so drivers accept its 8 MiB window. At that
    // level zstd takes any match of 256 bytes without looking for a better one. Cubins have many
    // matches that are a little longer, so a higher threshold gives smaller output.
    SMALLEST_ZSTD_LEVEL = 19,
    SMALLEST_ZSTD_TARGET_LENGTH = 448,
};

static const struct {
    const char *name, *title;
    unsigned greatest_ratio;
} codecs[CODEC_COUNT] = {[CODEC_NONE] = {"none", "", 1},
                         [CODEC_LZ4] = {"lz4", "LZ4", 1 << 8},
                         [CODEC_ZSTD] = {"zstd", "zstd", 1 << 15},
                         [CODEC_ZLIB] = {"zlib", "zlib", 1 << 11}};

const char *codec_name(Codec codec) {
    return codecs[codec].name;
}

bool codec_parse(const char *name, Codec *codec, Diag *diag) {
    for (Codec each = CODEC_NONE; each <= CODEC_ZSTD; each++)
        if (strcasecmp(name, codecs[each].name) == 0) {
            *codec = each;
            return true;
        }
    return fail(diag, "--compress takes zstd, lz4 or none, not '%s'", name);
}

static bool is_damaged(Codec codec, uint64_t size, Diag *diag) {
    return fail(diag, "its %s data is damaged: it does not expand to %" PRIu64 " bytes",
                codecs[codec].title, size);
}

// Allocates `size` bytes, unless the packed data is too short to expand to `end` bytes.
static bool make_room(Arena *arena, Codec codec, Bytes packed, uint64_t size, uint64_t end,
                      uint8_t **room, Diag *diag) {
    if (size > MAX_SIZE || packed.size > MAX_SIZE)
        return fail(diag, "it declares %" PRIu64 " bytes, past the limit of %" PRIu64, size,
                    MAX_SIZE);
    if (end / codecs[codec].greatest_ratio > packed.size)
        return is_damaged(codec, end, diag);
    *room = arena_try_alloc(arena, size);
    return *room || fail(diag, "there is not enough memory for its %" PRIu64 " bytes", size);
}

bool codec_decode(Arena *arena, Codec codec, Bytes packed, uint64_t size, Bytes *plain,
                  Diag *diag) {
    *plain = packed;
    if (codec == CODEC_NONE)
        return true;
    uint8_t *out;
    if (!make_room(arena, codec, packed, size, size, &out, diag))
        return false;
    uint64_t decoded = codec == CODEC_ZSTD
                           ? ZSTD_decompress(out, size, packed.data, packed.size)
                           : (uint64_t)LZ4_decompress_safe((const char *)packed.data, (char *)out,
                                                           (int)packed.size, (int)size);
    *plain = (Bytes){out, size};
    return decoded == size || is_damaged(codec, size, diag);
}

// A decompressor in progress: zstd's if that is not null, and otherwise zlib's.
typedef struct {
    ZSTD_DStream *zstd;
    ZSTD_inBuffer input;
    z_stream zlib;
} Stream;

static void close_stream(void *memory) {
    Stream *stream = memory;
    ZSTD_freeDStream(stream->zstd);
    inflateEnd(&stream->zlib);
}

static bool read_stream(Stream *stream, void *out, size_t size) {
    if (!stream->zstd) {
        stream->zlib.next_out = out;
        stream->zlib.avail_out = (uInt)size;
        int status = inflate(&stream->zlib, Z_SYNC_FLUSH);
        return status != Z_DATA_ERROR && !stream->zlib.avail_out;
    }
    ZSTD_outBuffer output = {out, size, 0};
    while (output.pos < size) {
        size_t before = output.pos + stream->input.pos;
        if (ZSTD_isError(ZSTD_decompressStream(stream->zstd, &output, &stream->input)))
            return false;
        if (output.pos + stream->input.pos == before) // the data ends too soon
            return false;
    }
    return true;
}

static bool decode_stream(Codec codec, Bytes packed, uint64_t offset, uint8_t *out, size_t size) {
    SCOPED_ARENA(arena);
    Stream *stream = arena_own(&arena, sizeof *stream, close_stream);
    *stream = (Stream){codec == CODEC_ZSTD ? ZSTD_createDStream() : NULL,
                       {packed.data, packed.size, 0},
                       {.next_in = packed.data, .avail_in = (uInt)packed.size}};
    if (!stream->zstd && inflateInit(&stream->zlib) != Z_OK)
        return false;
    void *skipped = offset ? arena_alloc(&arena, SKIP_STEP) : NULL;
    for (uint64_t step; offset; offset -= step) {
        step = offset < SKIP_STEP ? offset : SKIP_STEP;
        if (!read_stream(stream, skipped, step))
            return false;
    }
    return read_stream(stream, out, size);
}

bool codec_decode_part(Arena *arena, Codec codec, Bytes packed, uint64_t offset, uint64_t size,
                       Bytes *plain, Diag *diag) {
    // An LZ4 block refers back into its own output, so what comes before is kept too.
    uint64_t end = offset + size, kept = codec == CODEC_LZ4 ? end : size;
    uint8_t *out;
    if (!make_room(arena, codec, packed, kept, end, &out, diag))
        return false;
    *plain = (Bytes){out + kept - size, size};
    bool is_decoded =
        codec == CODEC_LZ4
            ? LZ4_decompress_safe_partial((const char *)packed.data, (char *)out, (int)packed.size,
                                          (int)end, (int)end) == (int)end
            : decode_stream(codec, packed, offset, out, size);
    return is_decoded || is_damaged(codec, end, diag);
}

bool codec_measure_zstd_frame(Bytes bytes, ZstdFrame *frame) {
    if (!bytes_start_with(bytes, ZSTD_FRAME_START))
        return false;
    size_t packed_size = ZSTD_findFrameCompressedSize(bytes.data, bytes.size);
    uint64_t size = ZSTD_getFrameContentSize(bytes.data, bytes.size);
    *frame = (ZstdFrame){{bytes.data, packed_size}, size == ZSTD_CONTENTSIZE_UNKNOWN ? 0 : size};
    return !ZSTD_isError(packed_size);
}

static size_t compress_smallest_zstd(Bytes plain, const Breaks *breaks, char *out, size_t room) {
    ZSTD_CCtx *context = ZSTD_createCCtx();
    if (!context)
        return 0;
    ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, SMALLEST_ZSTD_LEVEL);
    ZSTD_CCtx_setParameter(context, ZSTD_c_targetLength, SMALLEST_ZSTD_TARGET_LENGTH);
    ZSTD_CCtx_setPledgedSrcSize(context, plain.size);
    ZSTD_inBuffer input = {.src = plain.data};
    ZSTD_outBuffer output = {.dst = out, .size = room};
    size_t unwritten = 0; // or an error
    for (size_t i = 0; i <= breaks->count && !unwritten; i++) {
        bool is_last = i == breaks->count;
        input.size = is_last ? plain.size : breaks->items[i];
        unwritten =
            ZSTD_compressStream2(context, &output, &input, is_last ? ZSTD_e_end : ZSTD_e_flush);
    }
    ZSTD_freeCCtx(context);
    return unwritten ? 0 : output.pos;
}

// Returns the size, which is 0 or more than the room on failure.
static size_t compress_into(const Packing *packing, Bytes plain, char *out, size_t room) {
    const char *text = (const char *)plain.data;
    if (packing->codec == CODEC_ZSTD)
        return packing->is_smallest
                   ? compress_smallest_zstd(plain, &packing->breaks, out, room)
                   : ZSTD_compress(out, room, plain.data, plain.size, ZSTD_CLEVEL_DEFAULT);
    return (size_t)(packing->is_smallest
                        ? LZ4_compress_HC(text, out, (int)plain.size, (int)room, LZ4HC_CLEVEL_MAX)
                        : LZ4_compress_default(text, out, (int)plain.size, (int)room));
}

bool codec_encode(Arena *arena, const Packing *packing, Bytes plain, Bytes *packed, Diag *diag) {
    *packed = plain;
    if (packing->codec == CODEC_NONE)
        return true;
    if (plain.size > MAX_SIZE)
        return fail(diag, "%zu bytes are too many to compress as one entry", plain.size);
    CacheKey key = {0};
    if (packing->is_smallest) {
        cache_key_add_text(&key, arena_printf(arena, "smallest %s, " FATWELD_VERSION " %u %d",
                                              codec_name(packing->codec), ZSTD_versionNumber(),
                                              LZ4_versionNumber()));
        cache_key_add(&key, plain);
        cache_key_add(&key, (Bytes){(const uint8_t *)packing->breaks.items,
                                    packing->breaks.count * sizeof(uint64_t)});
        if (cache_get(arena, &packing->cache, key, packed))
            return true;
    }
    size_t room = packing->codec == CODEC_ZSTD
                      ? ZSTD_compressBound(plain.size) + packing->breaks.count * BLOCK_HEADER_SIZE
                      : (size_t)LZ4_compressBound((int)plain.size);
    char *out = arena_alloc(arena, room);
    size_t size = compress_into(packing, plain, out, room);
    if (size == 0 || size > room)
        return fail(diag, "compression failed");
    *packed = (Bytes){(const uint8_t *)out, size};
    if (packing->is_smallest)
        cache_put(&packing->cache, key, *packed, diag);
    return true;
}
