// Static libraries in GNU format. libelf cannot read thin archives or write any, so this does both.
#pragma once

#include "base/bytes.h"
#include "base/diag.h"
#include "base/vec.h"

typedef struct {
    const char *name; // null for the symbol index and the table of long names
    const char *path; // of a thin archive's member
    Bytes header;
    Bytes bytes; // may be replaced before archive_write
    uint64_t offset;
} ArchiveMember;

typedef VEC(ArchiveMember) Archive;

bool archive_has_magic(Bytes bytes);

// A thin archive's members are read from their own files, found relative to path.
bool archive_read(Arena *arena, const char *path, Bytes bytes, Archive *archive, Diag *diag);

// Like archive_read, but a thin archive's member that cannot be read is empty: a link may not need
// it.
bool archive_read_for_link(Arena *arena, const char *path, Bytes bytes, Archive *archive,
                           Diag *diag);

// Writes an ordinary archive whose index offers the same symbols from the same members,
// so that a linker takes exactly the members it took before.
bool archive_write(Arena *arena, const Archive *archive, Bytes *bytes, Diag *diag);
