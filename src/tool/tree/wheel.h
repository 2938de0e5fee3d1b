// A Python wheel: a zip archive whose RECORD lists each member with its hash.
// A member's name is only ever text. What is unpacked goes to a path of our own choosing.
#pragma once

#include "base/pieces.h"
#include "tree/record.h"

typedef struct {
    const char *name;  // inside the wheel
    const char *title; // for messages: WHEEL/NAME
    uint64_t index, size;
    uint64_t packed_size;
    bool is_compressed;
} WheelMember;

typedef struct ArchivePool ArchivePool;

typedef struct {
    const char *path;
    uint64_t size;
    VEC(WheelMember) candidates; // the members that may hold device code
    WheelMember record;          // with no name, if there is none
    const char *signature;       // the member that signs RECORD, or null
    ArchivePool *archives;
} Wheel;

// Whether the file is a zip archive.
bool wheel_has_magic(const char *path);

// Errors, here and below, name the wheel.
bool wheel_open(Arena *arena, const char *path, Wheel *wheel, Diag *diag);
// This and wheel_prepare_change may run on several threads at once.
bool wheel_unpack(const Wheel *wheel, const WheelMember *member, const char *path, Diag *diag);

// New contents for a member, compressed if the old were.
typedef struct {
    const WheelMember *member;
    RecordRow row;
    uint32_t checksum;
    Pieces packed;
} WheelChange;

typedef VEC(WheelChange) WheelChanges;

// Hashes the file at `contents`, and compresses it into the spool.
bool wheel_prepare_change(Arena *arena, const WheelMember *member, const char *contents,
                          bool is_smallest, Spool *spool, WheelChange *change, Diag *diag);

// Writes the changed wheel at a path in a private folder, with RECORD to match. The other members
// are copied as they are stored, and all keep their names, modes, dates and order.
bool wheel_write(const Wheel *wheel, const WheelChanges *changes, const char *path, Diag *diag);
