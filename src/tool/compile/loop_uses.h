// What the iterations of a DO CONCURRENT do with a variable from outside the loop.
#pragma once

#include "compile/mlir.h"

// False only if no two iterations can write the same part of it.
bool loop_may_write_shared_part(const MlirOp *loop, const MlirOp *declaration);
// A write which shows that each iteration uses the variable as its own. Null if none does.
const MlirOp *loop_write_to_scratch(const Mlir *unit, const MlirOp *loop,
                                    const MlirOp *declaration);
