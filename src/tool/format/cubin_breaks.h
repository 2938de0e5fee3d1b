// Where a cubin's contents change their nature, as from symbols to constants or to code. A
// compressor that starts a new block there can fit each block's tables to one kind of data.
#pragma once

#include "format/codec.h"

// Appends them in order, for a cubin that starts at this offset. A damaged one has none.
void cubin_add_breaks(Arena *arena, Bytes cubin, uint64_t start, Breaks *breaks);
