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

bool is_map_of_data(const MlirOp *map) {
    const char *groups = mlir_get(map, "operandSegmentSizes"), *flags = mlir_get(map, "map_type");
    return groups && text_starts_with(groups, "array<i32: 1, 1,") && flags &&
           !strstr(flags, "attach|");
}

const char *mapped_type(const Repair *repair, const MlirOp *map) {
    return mlir_get(map,
                    is_map_of_data(map) ? repair->flang->map_data_type : repair->flang->map_type);
}

bool is_passed_in_part(const Repair *repair, const MlirOp *map) {
    const char *type = mapped_type(repair, map);
    return is_passed_by_value(map) && type &&
           (text_starts_with(type, "!fir.char<") || text_equal(type, "complex<f64>"));
}

bool repairs_apply(Repair *repair) {
    return repair_do_concurrent(repair) && repair_private_variables(repair) &&
           repair_serial_statements(repair) && repair_waits(repair) &&
           repair_array_reductions(repair) && repair_static_variables(repair) &&
           map_labels_add(repair);
}
