// A private folder for temporary files, removed with its arena.
//
// A job that is cancelled (see cancel.h) fails and unwinds, which removes its folders.
#pragma once

#include "base/diag.h"

typedef struct Scratch Scratch;

// Both return null on failure.
Scratch *scratch_create(Arena *arena, Diag *diag); // under TMPDIR
Scratch *scratch_create_in(Arena *arena, const char *parent, Diag *diag);

// Fails once the job is cancelled. Long work asks now and then, on any thread.
bool scratch_may_go_on(Diag *diag);

const char *scratch_folder(const Scratch *scratch);

// A new path with exactly this base name, which linkers record and linker scripts match.
const char *scratch_path(Scratch *scratch, const char *base_name);
