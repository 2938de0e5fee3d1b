// Shortens HLFIR text by giving each derived type an alias.
//
// flang spells out a derived type, with all that it contains, wherever it is used. That is nine
// tenths of a unit with type info, and reading it back takes as long as the rest of the front end.
#pragma once

#include "base/bytes.h"

// The text means the same as before.
Bytes type_aliases_introduce(Arena *arena, Bytes text);
