// From PTX to cubins and fatbins, through NVIDIA's ptxas where it is installed.
#pragma once

#include "base/process.h"
#include "base/scratch.h"
#include "format/fatbin.h"
#include "format/ptx.h"

typedef struct {
    Arena *arena;
    Scratch *scratch;
    const char *ptxas; // null if there is none
} Assembler;

// Looks for ptxas on PATH, then in the CUDA toolkit.
Assembler assembler_find(Arena *arena, Scratch *scratch);

// Takes that toolkit's ptxas instead, if it has one.
void assembler_use_toolkit(Assembler *assembler, const char *folder);

// NVIDIA's mathematics library, as bitcode, from that toolkit; or null.
const char *assembler_find_libdevice(const Assembler *assembler);

// The cubin is relocatable if the PTX uses names that neither it nor the driver defines. Only ptxas
// knows the driver's names, so finding that out takes a second run. `options` are passed to ptxas.
bool assemble_cubin(const Assembler *assembler, Bytes ptx, Arch arch, const Strings *options,
                    Bytes *cubin, Diag *diag);

// The steps of assemble_cubin, for running many at once.
typedef struct {
    Command command;
    PtxHeader header;
    const char *input_path, *output_path;
} AssemblerRun;

bool assemble_prepare(const Assembler *assembler, Bytes ptx, Arch arch, const Strings *options,
                      AssemblerRun *run, Diag *diag);
bool assemble_met_undefined_function(const AssemblerRun *run, int status);
void assemble_make_relocatable(const Assembler *assembler, AssemblerRun *run);
bool assemble_collect(const Assembler *assembler, const AssemblerRun *run, int status, Bytes *cubin,
                      Diag *diag);

// Adds the cubin for that GPU and the PTX, each unless it is empty.
bool assemble_add_entries(Arena *arena, Fatbin *fatbin, Arch arch, Bytes cubin, Bytes ptx,
                          Diag *diag);
