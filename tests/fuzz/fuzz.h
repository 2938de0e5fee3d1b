// One target for each parser. Each takes any bytes, and aborts if a property does not hold.
#pragma once

#include "base/bytes.h"
#include "base/diag.h"

#include <stdio.h>
#include <stdlib.h>

#define require(condition)                                                                         \
    ((condition)                                                                                   \
         ? (void)0                                                                                 \
         : ((void)fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition), abort()))

typedef void FuzzTarget(Arena *arena, Bytes input, Diag *diag);

FuzzTarget fuzz_fatbin, fuzz_concatenated, fuzz_offload, fuzz_hip_bundle, fuzz_bare_code,
    fuzz_wheel, fuzz_cubin, fuzz_ptx, fuzz_linked, fuzz_link_line, fuzz_gpu_list, fuzz_baseline,
    fuzz_hlfir, fuzz_facts;

// Runs the target that FUZZ_TARGET names.
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
