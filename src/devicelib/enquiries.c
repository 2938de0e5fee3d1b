// The runtimes' enquiries that need little of them: Fortran's about dynamic types, and one of
// OpenMP's.
#include "abi/fortran.h"
#include "devicelib/stop.h"

// The device link defines this (worker/fortran/types.c).
__attribute__((const)) const DerivedType *__fatweld_type_info(const void *identity);

enum {
    FORTRAN_TYPE_NONE = 0xff, // class(*) that holds nothing
};

__attribute__((always_inline)) void __fatweld_selector(const void *identity) {
    (void)identity;
}

__attribute__((always_inline)) void __fatweld_require_known_type(const void *identity,
                                                                 uint32_t number) {
    if (!number && identity)
        __fatweld_fail_at_type("a kernel met a type that its device link did not see", identity);
}

static bool extends(const void *identity, const void *ancestors_identity) {
    const DerivedType *type = __fatweld_type_info(identity),
                      *ancestor = __fatweld_type_info(ancestors_identity);
    while (type && type != ancestor)
        type = type_parent(type);
    return type != NULL;
}

static bool is_intrinsic(const Descriptor *descriptor) {
    return descriptor->type_code != FORTRAN_TYPE_DERIVED &&
           descriptor->type_code != FORTRAN_TYPE_NONE;
}

bool _FortranAClassIs(const Descriptor *object, const DerivedType *type) {
    return extends(descriptor_type(object), type);
}

bool _FortranASameTypeAs(const Descriptor *left, const Descriptor *right) {
    if (is_intrinsic(left) || is_intrinsic(right))
        return left->type_code == right->type_code;
    return descriptor_type(left) && descriptor_type(left) == descriptor_type(right);
}

// The standard takes a mold with no type to be the ancestor of all.
bool _FortranAExtendsTypeOf(const Descriptor *object, const Descriptor *mold) {
    if (is_intrinsic(object) || is_intrinsic(mold))
        return object->type_code == mold->type_code || mold->type_code == FORTRAN_TYPE_NONE;
    return !descriptor_type(mold) || extends(descriptor_type(object), descriptor_type(mold));
}

// On the CPU device the host's library would answer, and on a GPU this alone needs no runtime.
__attribute__((always_inline)) int omp_is_initial_device(void) {
    return false;
}
