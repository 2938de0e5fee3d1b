// The compression that containers use.
#pragma once

#include "base/bytes.h"
#include "base/cache.h"
#include "base/diag.h"
#include "base/vec.h"

typedef enum {
    CODEC_NONE,
    CODEC_LZ4, // one raw block
    CODEC_ZSTD,
    CODEC_ZLIB, // only ever read, in old HIP bundles
} Codec;

enum {
    CODEC_COUNT = CODEC_ZLIB + 1,
};

const char *codec_name(Codec codec);
// Takes the names of those that fatweld writes.
bool codec_parse(const char *name, Codec *codec, Diag *diag);

// The data must expand to exactly the declared size.
bool codec_decode(Arena *arena, Codec codec, Bytes packed, uint64_t size, Bytes *plain, Diag *diag);
// Gives one range of what compressed data expands to, and reads no further than that.
bool codec_decode_part(Arena *arena, Codec codec, Bytes packed, uint64_t offset, uint64_t size,
                       Bytes *plain, Diag *diag);

#define ZSTD_FRAME_START "\x28\xB5\x2F\xFD"

typedef struct {
    Bytes packed;
    uint64_t size; // once it is decoded; 0 if the frame does not say
} ZstdFrame;

// False unless the bytes start with a whole frame.
bool codec_measure_zstd_frame(Bytes bytes, ZstdFrame *frame);

// Offsets, in rising order, at which one kind of data ends and another starts.
typedef VEC(uint64_t) Breaks;

typedef struct {
    Codec codec;
    bool is_smallest; // compress as far as the codec can, however long that takes
    Cache cache;      // keeps the results of is_smallest
    Breaks breaks;    // where is_smallest starts a new zstd block
} Packing;

bool codec_encode(Arena *arena, const Packing *packing, Bytes plain, Bytes *packed, Diag *diag);
