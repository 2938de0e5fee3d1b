// What reading and writing a wheel both need of libzip.
#pragma once

#include "tree/wheel.h"

#include <zip.h>

// The handle is discarded with the arena, unless archive_handle_close has taken it. Null on
// failure.
zip_t **archive_handle_open(Arena *arena, const char *path, int flags, Diag *diag);
// Writes out the changes.
bool archive_handle_close(zip_t **archive, Diag *diag);

// Handles for reading one archive. Opening one reads the whole list of members, and threads cannot
// share it, so each is used again once it has been given back.
ArchivePool *archive_pool_new(Arena *arena, const char *path);
// The handle goes back with the arena. Null on failure.
zip_t *archive_pool_borrow(Arena *arena, ArchivePool *pool, Diag *diag);

typedef bool MemberSink(void *context, Bytes piece, Diag *diag);
// Hands over the member's bytes a piece at a time, and fails as soon as they pass its stated size.
bool archive_handle_read(zip_t *archive, const WheelMember *member, MemberSink *sink, void *context,
                         Diag *diag);
