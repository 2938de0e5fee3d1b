// Vector types for testing sixteen places of a text at once.
#pragma once

#include <stdint.h>

// Sixteen bytes at any address.
typedef uint8_t Lanes __attribute__((vector_size(16), aligned(1), may_alias));
// The result of comparing two Lanes, as two words that can be tested for zero.
typedef uint64_t Halves __attribute__((vector_size(16)));
