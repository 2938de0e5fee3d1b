// Marks a kernel's by-value parameters grid_constant, so that threads read them in place
// instead of each taking a copy.
#include "device/worker/worker.h"

#include <string.h>

#define ATTRIBUTE "nvvm.grid_constant"

static bool is_by_value(LLVMValueRef kernel, unsigned number) {
    return LLVMGetEnumAttributeAtIndex(kernel, number,
                                       LLVMGetEnumAttributeKindForName("byval", strlen("byval")));
}

static void annotate(Worker *worker, LLVMValueRef kernel, unsigned number) {
    LLVMAddAttributeAtIndex(
        kernel, number,
        LLVMCreateStringAttribute(worker->context, ATTRIBUTE, strlen(ATTRIBUTE), "", 0));
}

static bool apply_request(Worker *worker, const GridConstant *request) {
    LLVMValueRef kernel;
    if (!lookup_user_name(worker, request->kernel, true, &kernel))
        return false;
    if (!kernel)
        return true;
    const char *problem =
        !ir_is_kernel(kernel)                          ? "it is not a kernel"
        : request->parameter > LLVMCountParams(kernel) ? "there is no such parameter"
        : !is_by_value(kernel, request->parameter)     ? "it is not a structure passed by value"
                                                       : NULL;
    if (problem)
        return fail(worker->diag, "parameter %u of %s cannot be grid_constant: %s",
                    request->parameter, ir_name(kernel), problem);
    annotate(worker, kernel, request->parameter);
    return true;
}

bool grid_constant_apply(Worker *worker) {
    vec_each (request, &worker->job.options->grid_constants)
        if (!apply_request(worker, request))
            return false;
    return true;
}
