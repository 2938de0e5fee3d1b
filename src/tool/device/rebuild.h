// Assembles edited PTX into a cubin that can stand in for the one made from the original.
#pragma once

#include "device/assemble.h"

// `options` are those stored with the PTX. If the original cubin records its own, those are used
// instead. Fails if a launch that works with the original might not work with the result.
bool rebuild_cubin(const Assembler *assembler, Bytes original, Bytes ptx, Arch arch,
                   const Strings *options, Bytes *rebuilt, Diag *diag);
