// MLIR prints a REAL(10) or REAL(16) in decimal, but reads any decimal as a double.
#pragma once

#include "base/text.h"

// Adds an attribute's value, with such numbers written as their bits.
void wide_literals_add_exactly(Buffer *out, const char *value);
