// What the iterations of a DO CONCURRENT do with a variable from outside the loop.
#pragma once

#include "compile/repairs.h"

bool loop_calls_subroutine(const MlirOp *loop);
// False only if no two iterations can write the same part of it.
bool loop_may_write_shared_part(const MlirOp *loop, const MlirOp *declaration);
// A write which shows that each iteration uses the variable as its own. Null if none does.
// If the loop calls a subroutine, the intents must be loaded.
const MlirOp *loop_write_to_scratch(const Repair *repair, const MlirOp *loop,
                                    const MlirOp *declaration);
