// Drops a linked file's debug sections and its symbol table. All that is loaded keeps its address.
#pragma once

#include "base/pieces.h"
#include "elf/linked.h"

typedef struct Stripping Stripping;

typedef struct {
    bool drops_symbols;      // and debug sections
    const ElfSection *other; // one more that is not loaded; or null
} StripRequest;

// Null if there is nothing to gain. Then `obstacle` says why the file may not be stripped, or is
// null. The file must outlive the result.
Stripping *strip_plan(Arena *arena, const Linked *file, const MappedFile *source,
                      StripRequest request, const char **obstacle);
// Writes into an empty file. Sets errno.
bool strip_write(const Stripping *stripping, int fd);
