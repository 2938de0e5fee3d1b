// Replaces a user's file in one step: its path holds either the old contents or all of the new.
//
// A symbolic link is followed, and stays a link. Other hard links keep the old contents.
#pragma once

#include "base/file.h"
#include "base/scratch.h"

typedef struct {
    const char *path, *target; // as the user named it, and with links followed
    const char *temporary;
    int fd;                 // of the temporary, to write to
    Scratch *scratch;       // beside the target
    size_t links_to_follow; // other names of the file, which the caller will link again
} Replacement;

bool replacement_open(Arena *arena, const char *path, Replacement *replacement, Diag *diag);

// The new file takes its mode, owner and extended attributes from the model, if there is one.
// Whatever it cannot take gets a warning. With a model it reaches the disk before it takes an old
// file's place, since that may be the user's only copy.
bool replacement_commit(const Replacement *replacement, const MappedFile *model, Diag *diag);

// Makes the path another name of an existing file, in one step too.
bool replace_with_link(const char *path, const char *existing, Diag *diag);

// Opens a replacement, writes the bytes and commits it, with no model. "-" is standard output.
bool replace_file(const char *path, Bytes bytes, Diag *diag);
