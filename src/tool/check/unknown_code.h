// Names the code that fatweld does not know, since no other step can pass or fail it.
#pragma once

#include "check/checked_file.h"

void check_unknown_code(CheckedFile *file);
