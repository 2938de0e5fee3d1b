// Plans the mending of polymorphic maps, which the runtime does (runtime/maps).
#include "weld/weld.h"

const char *const weld_map_functions[WELD_MAP_FUNCTION_COUNT] = {
    TABLE_MAP_FUNCTIONS(TABLE_FUNCTION_NAME)};

// Goes by kernels' names, which end with flang's mangled name for their procedure. Type info is no
// guide: a class(*) variable that holds a number needs none.
bool weld_image_has_fortran_kernel(Bytes code) {
    return bytes_contain(code, "__omp_offloading_") &&
           (bytes_contain(code, "__QQmain_l") || bytes_contain(code, "__QM") ||
            bytes_contain(code, "__QF") || bytes_contain(code, "__QP"));
}

void weld_maps(Weld *weld) {
    weld->plan.uses_openmp = true;
    weld->plan.flags |= TABLE_MENDS_MAPS | (weld->host.is_polymorphic ? TABLE_IS_POLYMORPHIC : 0);
    strings_add_array(weld->arena, &weld->plan.intercepted, weld_map_functions,
                      WELD_MAP_FUNCTION_COUNT);
}
