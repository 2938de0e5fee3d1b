// The little of LLVM bitcode that can be read without LLVM.
#pragma once

#include "base/bytes.h"

bool bitcode_has_magic(Bytes bytes);

// The major version of the LLVM that wrote it, or 0 where it does not say.
unsigned bitcode_llvm_major(Bytes bytes);

typedef struct {
    const char *triple;
    const char *processor; // of the first function that names one; or null
} BitcodeTarget;

// False if the bytes are not bitcode, or end before the triple.
bool bitcode_read_target(Arena *arena, Bytes bytes, BitcodeTarget *target);
