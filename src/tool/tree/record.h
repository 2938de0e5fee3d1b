// The RECORD of a wheel or an installed package: CSV, with a row for each file of its name, its
// hash and its size.
#pragma once

#include "base/file.h"

typedef struct {
    const char *name;
    const char *hash; // such as sha256=..., or empty where the row vouches for nothing
    uint64_t size;
} RecordRow;

typedef VEC(RecordRow) RecordRows;

RecordRow record_row_of(Arena *arena, const char *name, const MappedFile *file);
RecordRows record_read(Arena *arena, Bytes record);

// Rewrites the rows of the changed files, and adds any that is missing. All else stays as it is.
Bytes record_update(Arena *arena, Bytes record, const RecordRows *changes);
