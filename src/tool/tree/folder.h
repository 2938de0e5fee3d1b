// Everything in a folder, in a fixed order. Symbolic links are listed, and not followed. The
// private folders of fatweld's own runs are left out.
#pragma once

#include "base/text.h"

#include <sys/stat.h>

typedef struct FolderEntry {
    const char *path;
    int kind, error; // as fts gives them; a folder comes before and after what it holds
    mode_t mode;
    uint64_t size;
    struct timespec dates[2]; // as utimensat takes them
    bool leads_outside;       // it is a symbolic link to something that the folder does not list
    // For a regular file, first_name is the position in the list of its first hard link. Only that
    // entry has a name_count: how many of its links the folder holds.
    size_t first_name, name_count;
} FolderEntry;

typedef VEC(FolderEntry) Folder;

// On failure, errno says why.
bool folder_read(Arena *arena, const char *path, Folder *folder);
