#include "compile/repairs.h"

bool is_offload_construct(const MlirOp *op) {
    return text_starts_with(op->name, "omp.target");
}

bool repairs_apply(Repair *repair) {
    (void)repair;
    return true;
}
