// NVIDIA GPU architectures, such as sm_90 or sm_100f.
#pragma once

#include "base/diag.h"
#include "base/vec.h"

typedef struct {
    unsigned sm;
    char suffix; // 'a' for this chip only, 'f' for its family, or 0
} Arch;

// Takes sm_90, SM_90, compute_90, 90 and 9.0 alike.
bool arch_parse(const char *text, Arch *arch);
const char *arch_name(Arena *arena, Arch arch);
bool arch_equal(Arch left, Arch right);

// Whether PTX or bitcode written for source can be compiled for target.
bool arch_compiles_for(Arch source, Arch target);

// Whether LLVM 22 compiles for it.
bool arch_is_known(Arch arch);
// The oldest PTX version that has a known architecture, as 10 * major + minor.
unsigned arch_oldest_ptx(Arch arch);

typedef VEC(Arch) Archs;

// Adds to a sorted list. Commas, semicolons and spaces all separate.
bool archs_parse(Arena *arena, const char *list, Archs *archs, Diag *diag);
void archs_add(Arena *arena, Archs *archs, Arch arch);
