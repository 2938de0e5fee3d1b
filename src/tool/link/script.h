// Finds the file names in a linker script, and nothing else.
#pragma once

#include "base/text.h"

typedef struct {
    const char *name;    // a path, or -lNAME
    size_t offset, size; // in the text, with any quotes
} ScriptName;

typedef struct {
    VEC(ScriptName) inputs; // of INPUT, GROUP, STARTUP and INCLUDE
    bool has_layout;        // a SECTIONS command
    Strings folders;        // of SEARCH_DIR
    Strings other_words;    // any of which may be a pattern for file names
} Script;

Script script_read(Arena *arena, Bytes text);
