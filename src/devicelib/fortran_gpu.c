// The Fortran runtime's enquiries about dynamic types, for GPUs. Debian has no GPU build of that
// runtime, so CLASS IS, SAME_TYPE_AS and EXTENDS_TYPE_OF would not link there.
#include "abi/fortran.h"

enum {
    FORTRAN_TYPE_NONE = 0xff, // class(*) that holds nothing
};

static bool extends(const DerivedType *type, const DerivedType *ancestor) {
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
