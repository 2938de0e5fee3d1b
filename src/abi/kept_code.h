// A program's kernels are compiled with the bitcode that its shared libraries had when it was
// linked. If one is replaced later, the host runs its new code and the kernels the old. So a
// library lists its units' digests in a note, the program lists those that it took, and the runtime
// compares.
#pragma once

#include "abi/table_format.h"

#define KEPT_NOTE_SECTION ".note.fatweld.kept"
// The note is all name, as a TableNote is: this with its terminator, and then the digests as one
// string, each followed by a space.
#define KEPT_NOTE_OWNER "fatweld.kept"

enum {
    KEPT_NOTE_TYPE = 1,
};

typedef struct {
    const char *library; // the base name by which the loader finds it
    const char *digest;
} KeptUnit;

typedef TABLE_ARRAY(KeptUnit) KeptUnits;
