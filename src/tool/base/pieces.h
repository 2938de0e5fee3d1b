// The contents of a large file, as a list of where its parts are to be had. Parts of other files
// are copied by the kernel, so they never occupy memory.
#pragma once

#include "base/file.h"
#include "base/scratch.h"
#include "base/vec.h"

typedef struct {
    const uint8_t *data; // null if it lies in a file
    int fd;
    uint64_t offset, size;
} Piece;

// Pieces that lie end to end. Starts as {0}.
typedef struct {
    VEC(Piece) list;
    uint64_t size;
} Pieces;

Piece piece_of_memory(Bytes bytes);
Piece piece_of_file(const MappedFile *file, Bytes part);
Piece piece_of_zeros(uint64_t size);

// Returns the offset at which the piece starts.
uint64_t pieces_add(Arena *arena, Pieces *pieces, Piece piece);
Pieces pieces_of(Arena *arena, Piece piece);

// These write into a new file, and leave holes where there are zeros or were holes. They set errno.
bool piece_write(Piece piece, int fd, uint64_t offset);
bool pieces_write(const Pieces *pieces, int fd, uint64_t offset);

// Joins the pieces in memory. Sets errno.
bool pieces_read(Arena *arena, const Pieces *pieces, Bytes *bytes);

// A temporary file for pieces that would be too many to keep in memory. Threads may share one.
typedef struct Spool Spool;
Spool *spool_create(Arena *arena, Scratch *scratch, Diag *diag); // null on failure
bool spool_add(Spool *spool, Bytes bytes, Piece *piece, Diag *diag);
