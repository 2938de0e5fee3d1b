// A file under check: what was read from it, and the findings that the steps add.
#pragma once

#include "base/report.h"
#include "container/catalog.h"
#include "typeinfo/linked_types.h"
#include "typeinfo/stored_table.h"

typedef struct {
    const char *kind, *place, *problem, *cure;
    Strings names; // of the types, variables or GPUs concerned
} Finding;

typedef VEC(Finding) Findings;

typedef struct {
    Arena *arena; // the arena and the diag are shared by all the files
    Diag *diag;
    Catalog catalog;
    StoredTable table; // the table and the types are empty unless the file is linked
    LinkedTypes types;
    bool is_debug_only;
    bool gpu_reads_types; // its GPU code names a descriptor or a slot
    size_t loaded_count;  // by the real driver

    Findings findings;
    Map has_said;          // each finding's line of text, to drop repeats
    size_t accepted_count; // of those that the baseline has taken away

    bool knows_editable;
    Map editable; // the containers that packaging could change
} CheckedFile;

typedef VEC(CheckedFile *) CheckedFiles;

// A file of which nothing has been read yet. A wheel stays like that, and only collects findings
// about its size.
CheckedFile *checked_file_new(Arena *arena, const char *name, Diag *diag);
bool checked_file_read(CheckedFile *file, const char *path);

// A finding that repeats an earlier one of the file is dropped.
void check_add_finding(CheckedFile *file, Finding finding);
const char *finding_line(Arena *arena, const Finding *finding);
json_t *finding_json(const Finding *finding);

// False for the inputs of a device link that has been done, and for what fatweld has replaced.
bool check_is_ever_loaded(const CheckedFile *file, const Container *container);
// For messages: the container's place, with the source file or the kernel by which users know it.
const char *check_describe(const CheckedFile *file, const Container *container);
