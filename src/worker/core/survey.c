// For TASK_SURVEY: reports the kernels and annotations that the bitcode has, and changes nothing.
#include "device/protocol.h"
#include "worker/core/worker.h"

static void survey_kernel(Worker *worker, LLVMValueRef kernel) {
    for (unsigned number = 1; number <= LLVMCountParams(kernel); number++)
        if (grid_constant_is_annotated(kernel, number))
            report(REPORT_GRID_CONSTANT,
                   arena_printf(worker->arena, "%s:%u", ir_name(kernel), number));
}

void survey_module(Worker *worker) {
    each_function (function, worker->module)
        if (!LLVMIsDeclaration(function) && ir_is_kernel(function))
            survey_kernel(worker, function);
    managed_report(worker);
    mmra_report(worker);
}
