// Gives containers their new contents, whatever kind of file they lie in.
//
// What changes goes to a temporary file, and what does not is copied from the input at the end. So
// each thread has no more than one part in memory.
#pragma once

#include "container/repack.h"
#include "package/selection.h"

// What was done to a file. Starts as {0}.
typedef struct {
    size_t kept, dropped, compiled; // entries
    size_t stand_ins;
    Strings uncovered, anchored; // numbers of containers; see Choice and Packed
    uint64_t stranded_size;      // zeros between anchored containers
    bool serves_driver;          // the named driver can load code that it could not
    CudaVersion zstd_left_for;   // the latest driver that an entry left in zstd needs anyway
} Tally;

typedef struct {
    Arena *arena;
    Diag *diag;
    const Selection *selection;
    Scratch *scratch;
    Tally *tally;
} Slimming;

typedef struct {
    Packed *packed;
    bool is_rewritten; // it has new contents, and its codes are listed
    bool is_changed;   // in more than its layout
} Slimmed;

typedef VEC(Slimmed) SlimmedList;

bool slim_containers(const Slimming *slimming, const StoredTable *table, SlimmedList *list);

// In linked_file.c. Gives a finished editor, or null if nothing changes.
bool slim_linked_file(const Slimming *slimming, Editor **editor);
// In unlinked_file.c, for an object, a static library or bare fatbins. Gives the new file's
// contents, which are empty if nothing changes.
bool slim_unlinked_file(const Slimming *slimming, Pieces *contents);
