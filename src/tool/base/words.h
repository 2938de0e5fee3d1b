// Command-line words in the syntax of GNU response files: white space separates, quotes group,
// and a backslash takes the next character as it is.
#pragma once

#include "base/diag.h"
#include "base/text.h"

Strings words_split(Arena *arena, Bytes text);

// The inverse of words_split.
Bytes words_join(Arena *arena, const char *const *words, size_t count);

// Replaces each @FILE by that file's words. As in GNU tools, one that names no file stays.
bool words_expand(Arena *arena, const Strings *words, Strings *expanded, Diag *diag);
