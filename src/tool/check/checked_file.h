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
    Arena *arena;   // for the work on this file, and freed when it is closed
    Arena *lasting; // for what outlives that; it and the diag are shared by all the files
    Diag *diag;
    const char *path;
    bool is_in_tree; // of a wheel or a folder
    bool has_device_code, is_processed;

    // These are emptied when the file is closed.
    Catalog catalog;
    StoredTable table; // the table and the types are empty unless the file is linked
    LinkedTypes types;
    bool knows_editable;
    Map editable; // the containers that packaging could change

    // What a program may load in place of a container that it chooses itself.
    const Containers *alternatives;

    bool is_debug_only;
    bool gpu_reads_types; // its GPU code names a descriptor or a slot
    size_t loaded_count;  // by the real driver

    Findings findings;
    Map has_said;          // each finding's line of text, to drop repeats
    size_t accepted_count; // of those that the baseline has taken away
    size_t unchosen_count; // containers that lack a GPU's code, which their alternatives have
} CheckedFile;

typedef VEC(CheckedFile *) CheckedFiles;

// A file of which nothing has been read yet. A wheel stays like that, and only collects findings
// about its size.
CheckedFile *checked_file_new(Arena *arena, const char *name, Diag *diag);
bool checked_file_read(CheckedFile *file, const char *path);
// Gives back all but its findings. It can be read again.
void checked_file_close(CheckedFile *file);

// The finding is copied. One that repeats an earlier one of the file is dropped.
void check_add_finding(CheckedFile *file, Finding finding);
const char *finding_line(Arena *arena, const Finding *finding);
json_t *finding_json(const Finding *finding);

// False for the inputs of a device link that has been done, and for what fatweld has replaced.
bool check_is_ever_loaded(const CheckedFile *file, const Container *container);
// Whether the program's own code decides if a GPU gets the container. cudart and libomptarget load
// the others for whatever GPU they meet.
bool check_is_chosen_by_program(const CheckedFile *file, const Container *container);
// For messages: the container's place, with the source file or the kernel by which users know it.
const char *check_describe(const CheckedFile *file, const Container *container);
