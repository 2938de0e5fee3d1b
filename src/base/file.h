// Whole files. Errors name the file.
#pragma once

#include "base/bytes.h"
#include "base/diag.h"

// The bytes live as long as the arena. Regular files are mapped, pipes are read.
bool file_read(Arena *arena, const char *path, Bytes *bytes, Diag *diag);

// For files in a scratch folder.
bool file_write(const char *path, Bytes bytes, Diag *diag);

// For users' files: the path holds either its old contents or all of the new ones.
// "-" is standard output.
bool file_replace(const char *path, Bytes bytes, Diag *diag);

bool file_is_regular(const char *path);
bool file_same(const char *left, const char *right);
const char *path_base_name(const char *path);
