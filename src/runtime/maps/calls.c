// This file's own calls of libomptarget. A link reaches these through --wrap, and a retrofit
// through the words that the loader fills in. Once the maps are served (takeover.c), the table's
// functions lead to the stand-ins, of this runtime or of another file's. A launch goes there by way
// of kernels/launch.c, if fatweld linked the file's images.
#include "runtime/maps/basics.h"

// The takeover changes the table's word, which the compiler takes for a constant.
#define SERVED(name)                                                                               \
    ((name##_type *)__atomic_load_n(&fatweld_rt_table.functions[TABLE_FUNCTION_##name],            \
                                    __ATOMIC_ACQUIRE))

#define WRAP_DATA(name, step, form)                                                                \
    name##_type __wrap_##name;                                                                     \
    void __wrap_##name(DATA_PARAMETERS form##_PARAMETERS) {                                        \
        fatweld_rt_serve_maps();                                                                   \
        SERVED(name)(place, device, count, bases, begins, sizes, types, names,                     \
                     mappers form##_ARGUMENTS);                                                    \
    }

#define WRAP_KERNEL(name, form)                                                                    \
    name##_type __wrap_##name;                                                                     \
    int __wrap_##name(KERNEL_PARAMETERS form##_PARAMETERS) {                                       \
        fatweld_rt_serve_maps();                                                                   \
        return SERVED(name)(place, device, teams, threads, kernel, arguments form##_ARGUMENTS);    \
    }

TABLE_MAP_DATA_FUNCTIONS(WRAP_DATA)
TABLE_MAP_KERNEL_FUNCTIONS(WRAP_KERNEL)
