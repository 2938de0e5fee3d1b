// Makes a kernel's by-value parameters grid_constant, so that threads read them in place
// instead of each taking a copy.
#include "worker/core/worker.h"
#include "worker/cuda/points_to.h"

#include <string.h>

#define ATTRIBUTE "nvvm.grid_constant"

bool grid_constant_is_annotated(LLVMValueRef kernel, unsigned number) {
    return LLVMGetStringAttributeAtIndex(kernel, number, ATTRIBUTE, strlen(ATTRIBUTE)) != NULL;
}

static void annotate(Worker *worker, LLVMValueRef kernel, unsigned number) {
    LLVMAddAttributeAtIndex(
        kernel, number,
        LLVMCreateStringAttribute(worker->context, ATTRIBUTE, strlen(ATTRIBUTE), "", 0));
}

// The user vouches for code that we cannot see, but a write that we can see is refused.
static const char *objection(Worker *worker, PointsTo *analysis, LLVMValueRef kernel,
                             unsigned number) {
    if (!ir_is_kernel(kernel))
        return "it is not a kernel";
    if (number > LLVMCountParams(kernel))
        return "there is no such parameter";
    if (!points_to_is_by_value(kernel, number))
        return "it is not a structure passed by value";
    const char *writer = points_to_follow(analysis, kernel, number).written_in;
    return writer
               ? arena_printf(worker->arena, "%s may write to it; write to a copy instead", writer)
               : NULL;
}

bool grid_constant_apply_requests(Worker *worker) {
    SCOPED_ARENA(arena);
    PointsTo *analysis = points_to_new(&arena, worker->module);
    vec_each (request, &worker->job.options->grid_constants) {
        LLVMValueRef kernel;
        if (!lookup_user_name(worker, request->kernel, true, &kernel))
            return false;
        const char *problem =
            kernel ? objection(worker, analysis, kernel, request->parameter) : NULL;
        if (problem)
            return fail(worker->diag, "parameter %u of %s cannot be grid_constant: %s",
                        request->parameter, ir_name(kernel), problem);
        if (kernel)
            annotate(worker, kernel, request->parameter);
    }
    return true;
}

static void infer_for_kernel(Worker *worker, PointsTo *analysis, LLVMValueRef kernel) {
    SCOPED_ARENA(arena);
    for (unsigned number = 1; number <= LLVMCountParams(kernel); number++) {
        if (!points_to_is_by_value(kernel, number) || grid_constant_is_annotated(kernel, number))
            continue;
        Fate fate = points_to_follow(analysis, kernel, number);
        if (fate.written_in || fate.escapes)
            note(worker->diag, "each thread of %s still copies parameter %u: %s", ir_name(kernel),
                 number,
                 fate.written_in ? arena_printf(&arena, "%s may write to it", fate.written_in)
                                 : fate.escapes);
        else
            annotate(worker, kernel, number);
    }
}

void grid_constant_infer(Worker *worker) {
    SCOPED_ARENA(arena);
    PointsTo *analysis = points_to_new(&arena, worker->module);
    each_function (function, worker->module)
        if (!worker->job.options->no_infer_grid_constant && !LLVMIsDeclaration(function) &&
            LLVMGetFunctionCallConv(function) == LLVMPTXKernelCallConv)
            infer_for_kernel(worker, analysis, function);
}
