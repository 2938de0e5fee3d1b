#include "compile/repairs.h"

#include "compile/map_labels.h"
#include "compile/variables.h"

bool is_offload_construct(const MlirOp *op) {
    return text_starts_with(op->name, "omp.target");
}

bool is_passed_by_value(const MlirOp *map) {
    const char *capture = mlir_get(map, "map_capture_type");
    return capture && strstr(capture, "ByCopy");
}

bool is_passed_in_part(const MlirOp *map) {
    const char *type = mlir_get(map, "var_type");
    return is_passed_by_value(map) && type &&
           (text_starts_with(type, "!fir.char<") || text_equal(type, "complex<f64>"));
}

bool repairs_apply(Repair *repair) {
    return repair_do_concurrent(repair) && repair_private_variables(repair) &&
           repair_serial_statements(repair) && repair_waits(repair) &&
           repair_array_reductions(repair) && repair_static_variables(repair) &&
           map_labels_add(repair);
}
