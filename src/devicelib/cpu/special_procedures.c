// For an image that has the host's own Fortran runtime: see worker/fortran/runtime_calls.c.
#include "abi/fortran.h"
#include "devicelib/stop.h"

void __fatweld_require_no_special_procedure(const Descriptor *object) {
    const DerivedType *type = descriptor_type(object);
    if (type && object->data && !(type->needs_no_finalisation && type->has_no_defined_assignment))
        __fatweld_fail_at_type(
            "on the CPU device, finalisers and defined assignment need flang 22, and a "
            "fatweld that was built with LLVM's source; a kernel may need one for",
            type);
}
