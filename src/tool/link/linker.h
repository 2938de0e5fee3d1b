// The real linker, with the command line that it was meant to get.
#pragma once

#include "base/scratch.h"
#include "link/inputs.h"

typedef enum {
    LINKER_NOT_ASKED,
    LINKER_UNKNOWN,
    LINKER_BFD,
    LINKER_GOLD,
    LINKER_LLD,
    LINKER_MOLD,
} LinkerKind;

// The caller sets the first four fields, and leaves the rest zero.
typedef struct {
    Arena *arena;
    Diag *diag;
    const LinkLine *line;
    Inputs *inputs;
    const char *path;
    LinkerKind kind;
    Scratch *scratch;    // null until something needs a temporary file
    Strings layout_args; // for every run
} Linker;

typedef struct {
    Strings before, after;                 // arguments to put round the user's
    Object *table_object, *closing_object; // objects to put before and after the user's; or null
    bool is_trial;                         // it keeps its symbols, and is quiet if it works
} LinkerRun;

bool linker_find(Linker *linker, const char *flavour);
bool linker_ensure_scratch(Linker *linker);
LinkerKind linker_kind(Linker *linker);
Strings linker_built_in_folders(void *linker);
// Writes out the edited inputs and links with those in place of the originals. That uses the edits
// up, so each run starts from the user's files.
bool linker_run(Linker *linker, const LinkerRun *run, int *status);
