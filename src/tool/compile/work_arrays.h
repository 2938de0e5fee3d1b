// An array that each iteration of DO CONCURRENT fills and then reads. Fortran allows that without
// LOCAL, and flang has all the threads share it.
#pragma once

#include "compile/repairs.h"

// Gives each thread a copy if the variable may be one and is small. Returns false if it surely is
// one and is not, with the assignment that shows it; or with none, if the unit cannot be edited.
bool work_array_mend(Repair *repair, const MlirOp *loop, const MlirOp *declaration,
                     const char *type, const MlirOp **assignment);
