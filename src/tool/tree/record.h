// A wheel's RECORD: CSV, with a row for each member of its name, its hash and its size.
#pragma once

#include "tree/wheel.h"

// SHA-256, in URL-safe base64 with no padding.
void record_hash(const MappedFile *file, char hash[static 48]);

// Rewrites the rows of the changed members, and adds any that is missing. All else stays as it is.
Bytes record_update(Arena *arena, Bytes record, const WheelChanges *changes);
