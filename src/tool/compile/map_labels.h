// Tells the runtime the declared type of each map entry that needs one (abi/map_labels.h).
#pragma once

#include "compile/repairs.h"

// It goes after every repair that adds or changes a map.
bool map_labels_add(Repair *repair);
