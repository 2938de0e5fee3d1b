// The compression that fatbin entries use.
#pragma once

#include "base/bytes.h"
#include "base/diag.h"

typedef enum {
    CODEC_NONE,
    CODEC_LZ4, // one raw block
    CODEC_ZSTD,
} Codec;

enum {
    CODEC_COUNT = CODEC_ZSTD + 1,
};

const char *codec_name(Codec codec);
bool codec_parse(const char *name, Codec *codec, Diag *diag);

// The data must expand to exactly the declared size.
bool codec_decode(Arena *arena, Codec codec, Bytes packed, uint64_t size, Bytes *plain, Diag *diag);
bool codec_encode(Arena *arena, Codec codec, Bytes plain, Bytes *packed, Diag *diag);
