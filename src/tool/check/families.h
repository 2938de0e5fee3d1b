// Files of one GPU's code each whose names differ only in that GPU, such as device_sm_90.bc and
// device_sm_100.bc. A program opens the one for the GPU that it meets.
#pragma once

#include "check/checked_file.h"

// Makes the file's family its alternatives, if it may have one. The map starts as {0}, and the file
// must then stay open.
bool family_join(Map *families, CheckedFile *file);
