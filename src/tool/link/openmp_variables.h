#pragma once

#include "device/stage.h"
#include "typeinfo/table.h"

// Fills in the LinkedVariables at this offset in the list of images, and appends what it leads to.
void openmp_variables_add(TableLayout *list, uint64_t at, const DeviceResult *result);
