// The little of LLVM bitcode that can be read without LLVM.
#pragma once

#include "base/bytes.h"

bool bitcode_has_magic(Bytes bytes);

// The major version of the LLVM that wrote it, or 0 where it does not say.
unsigned bitcode_llvm_major(Bytes bytes);
