// From PTX to cubins and fatbins, through NVIDIA's ptxas where it is installed.
#pragma once

#include "base/scratch.h"
#include "base/text.h"
#include "format/fatbin.h"

typedef struct {
    Arena *arena;
    Scratch *scratch;
    const char *ptxas; // null if there is none
} Assembler;

// Looks for ptxas on PATH, then in the CUDA toolkit.
Assembler assembler_find(Arena *arena, Scratch *scratch);

// PTX that uses names it does not define gives a relocatable cubin. The options are ptxas's own.
bool assemble_cubin(const Assembler *assembler, Bytes ptx, Arch arch, const Strings *options,
                    Bytes *cubin, Diag *diag);

// Adds a cubin for that GPU if there is a ptxas, and the PTX.
bool assemble_into_fatbin(const Assembler *assembler, Bytes ptx, Arch arch, Fatbin *fatbin,
                          Diag *diag);
