// How the codes that stay are stored: which are copied as they lie, which are compressed again, and
// which are concatenated.
#pragma once

#include "base/pieces.h"
#include "package/selection.h"

// A part of a container (container/format.h), on its way to the output.
typedef struct {
    const Container *container;
    Codes codes;
    bool may_copy; // the records in which they lie hold nothing else, and suit the driver
    bool is_copied;
    bool becomes_stand_in;

    // Set by parts_write, unless it is copied.
    Piece written;
    uint64_t code_offset;
    bool is_for_driver;        // it has left a form that the named driver cannot read
    CudaVersion zstd_left_for; // if it stays in zstd, the driver that its code needs anyway
} PlannedPart;

typedef VEC(PlannedPart) PlannedParts;

// Appends the parts for the codes that one container is to have.
void parts_plan(Arena *arena, const Selection *selection, const StoredTable *table,
                const Container *container, const Codes *codes, PlannedParts *parts);
// Appends the part that takes the place of a cubin which no GPU is to load.
void parts_plan_stand_in(Arena *arena, const Container *container, const Code *cubin,
                         PlannedParts *parts);
// Compresses the parts that are not copied, on several threads, and writes them to the spool.
bool parts_write(const Selection *selection, PlannedParts *parts, Spool *spool, Diag *diag);
// The records of a part that is copied, each once.
typedef VEC(Bytes) Records;
Records part_records(Arena *arena, const PlannedPart *part);
