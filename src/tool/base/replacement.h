// Replaces a user's file in one step: its path holds either the old contents or all of the new.
//
// Other hard links keep the old contents.
#pragma once

#include "base/file.h"
#include "base/scratch.h"

typedef struct {
    const char *path, *target; // as the user named it, and with links followed
    const char *temporary;
    int fd;           // of the temporary, to write to
    Scratch *scratch; // beside the target

    // The caller may set these before it commits.
    size_t expected_links; // other names of the file, which need no warning
    bool keeps_dates;      // of the model
    bool is_owed;          // to a change that is already made, so a cancel does not stop it
} Replacement;

// A symbolic link is followed, and stays a link.
bool replacement_open(Arena *arena, const char *path, Replacement *replacement, Diag *diag);
// A symbolic link is itself replaced, and what it leads to is never written.
bool replacement_open_in_place(Arena *arena, const char *path, Replacement *replacement,
                               Diag *diag);

// The new file takes its mode, owner and extended attributes from the model, if there is one.
// Whatever it cannot take gets a warning. With a model it reaches the disk before it takes an old
// file's place, since that may be the user's only copy.
bool replacement_commit(const Replacement *replacement, const MappedFile *model, Diag *diag);

// Makes the path another name of an existing file, in one step too.
bool replace_with_link(const char *path, const char *existing, Diag *diag);

// Opens a replacement, writes the bytes and commits it, with no model. "-" is standard output.
bool replace_file(const char *path, Bytes bytes, Diag *diag);

// Whether the path is the private folder of a replacement, by this process or any other.
bool replacement_owns_folder(const char *path);
// Removes the private folders that killed runs have left in this folder, with a note for each.
void replacement_remove_leftovers(const char *folder, Diag *diag);
