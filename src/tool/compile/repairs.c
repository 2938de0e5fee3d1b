#include "compile/repairs.h"

#include "compile/map_labels.h"

bool is_offload_construct(const MlirOp *op) {
    return text_starts_with(op->name, "omp.target");
}

bool repairs_apply(Repair *repair) {
    return map_labels_add(repair);
}
