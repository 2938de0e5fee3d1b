// Tells the OpenMP device runtime's own indirect calls from type-bound ones.
//
// That runtime calls the outlined body of a parallel region, a loop or a reduction through a
// pointer. The pointer is never a binding: it comes from the user's code, which refers to the body
// and so leads the walk from the kernels to it.
#include "typeinfo/openmp_runtime.h"

#include <string.h>

static bool is_users(const Node *node) {
    static const char *const parts[] = {"_Q", "_Fortran", "__omp_offloading_", "omp_outlined",
                                        "omp_par"};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (strstr(node->name, parts[i]))
            return true;
    return false;
}

static bool has_runtime_name(const Node *node) {
    return text_starts_with(node->name, "__kmpc_") || text_starts_with(node->name, "_ZN4ompx");
}

static bool is_helper_of_runtime(const Node *node) {
    vec_each (caller, &node->referrers)
        if (!has_runtime_name(*caller))
            return false;
    return node->referrers.count && !is_users(node);
}

// Link-time optimisation can fold a body into the function that would have called it.
static bool may_hold_a_body(const Node *function) {
    vec_each (target, &function->references)
        if (is_users(*target))
            return true;
    return strstr(function->name, "specialized") != NULL;
}

bool openmp_runtime_calls_only_bodies(const Node *function) {
    return (has_runtime_name(function) || is_helper_of_runtime(function)) &&
           !may_hold_a_body(function);
}
