// Reading, mapping and writing whole files, and questions about paths. An arena owns each
// descriptor and mapping, and every error names the file.
#pragma once

#include "base/bytes.h"
#include "base/diag.h"
#include "base/text.h"

#include <stdio.h>
#include <sys/stat.h>

// A file that stays open and mapped as long as its arena.
typedef struct {
    const char *path;
    int fd;
    Bytes bytes;
    int *owned_fd; // the arena's copy
} MappedFile;

// The descriptor is closed with the arena. On failure it is negative, and errno is set.
int file_open(Arena *arena, const char *path, int flags);

// Whether all that was written through such a descriptor has arrived. A network file system reports
// a failed write only when a descriptor is closed, so this closes a copy. Sets errno.
bool file_finish_writing(int fd);

// Takes only regular files.
bool file_map(Arena *arena, const char *path, MappedFile *file, Diag *diag);
// Closes the descriptor early, for a job that holds many files. The bytes stay, but the file can no
// longer be copied from.
void file_close(MappedFile *file);
// Gives back the memory that reading this part has taken. It can still be read again.
void file_forget(const MappedFile *file, Bytes part);

// Moves the offset to the next place in a part of the file that holds this value, if there is one.
// The memory of the pages that it passes is given back.
bool file_find_u32(const MappedFile *file, Bytes part, uint32_t value, size_t *offset);

// The bytes live as long as the arena. Regular files are mapped, pipes are read.
bool file_read(Arena *arena, const char *path, Bytes *bytes, Diag *diag);

// Writes straight to the path, so it is only for scratch files. For users' files see replacement.h.
bool file_write(const char *path, Bytes bytes, Diag *diag);

// These two set errno.
bool file_read_stream(Arena *arena, int fd, Bytes *bytes);
bool file_write_stream(FILE *stream, Bytes bytes);

// Makes the folder and its parents, unless it is there. Sets errno.
bool folder_make(const char *path);
bool folder_exists(const char *path);

bool file_is_regular(const char *path);
bool file_same(const char *left, const char *right);
// A key that all the names of one file share.
const char *file_identity(Arena *arena, const struct stat *status);
const char *path_base_name(const char *path);
// All before the base name, with no final slash unless it is the root; "." for a bare name.
const char *path_folder(Arena *arena, const char *path);
// With every link followed; as it is, if it does not exist.
const char *path_resolved(Arena *arena, const char *path);
// Where a symbolic link leads in one step; null for anything else.
const char *path_of_link_target(Arena *arena, const char *link);
// The paths that match a pattern inside a folder, sorted. The folder's own name is plain text.
Strings path_glob(Arena *arena, const char *folder, const char *pattern);
// Whether the path is the folder or lies inside it, with links followed. The path need not exist.
bool path_lies_in(const char *path, const char *folder);
