// Temporary copies of the inputs that a link has edited, and their way back to the user's names.
#pragma once

#include "base/map.h"
#include "base/scratch.h"
#include "link/inputs.h"

typedef struct {
    const char *path;
    const char *original;  // what messages and maps should say instead
    Strings prerequisites; // what a dependency file should say
} Copy;

// Starts as {arena, scratch}.
typedef struct {
    Arena *arena;
    Scratch *scratch;
    VEC(Copy) list;
    Map by_file;
} Copies;

// Sets path to null if the file, and whatever it names, is unchanged.
bool copies_write(Copies *copies, const InputFile *file, const char **path, Diag *diag);
// Writes an object that fatweld made. Messages will call it `name`, and a dependency file will list
// `source` for it.
bool copies_write_own(Copies *copies, Object *object, const char *name, const char *source,
                      const char **path, Diag *diag);

// Replaces the paths of copies with those of their originals, in the linker's messages or files.
Bytes copies_restore_names(const Copies *copies, Bytes text, bool is_makefile);
