// The CPU device's image is a library with its own copy of Fortran's runtime, whose units would not
// be the host's. So its I/O calls the host's copy, by address, and so does the device library where
// it needs fatweld's runtime.
#include "worker/fortran/program.h"

#include "device/protocol.h"

static bool belongs_to_host(const char *name) {
    return text_starts_with(name, "_FortranAio") || text_starts_with(name, "_FortranAPause") ||
           text_equal(name, "_FortranAFlush") || text_starts_with(name, "fatweld_rt_");
}

static bool uses_own_runtime(const Program *program) {
    vec_each (global, &program->reached)
        if (LLVMIsDeclaration(*global) && text_starts_with(ir_name(*global), "_Fortran") &&
            !belongs_to_host(ir_name(*global)))
            return true;
    return false;
}

bool host_calls_redirect(Program *program) {
    Worker *worker = program->worker;
    if (uses_own_runtime(program))
        vec_push(worker->arena, &program->roots, FLUSH_ON_ERROR_SYMBOL);
    if (!program_complete(program))
        return false;
    each_function (function, worker->module) {
        if (!LLVMIsDeclaration(function) || !belongs_to_host(ir_name(function)))
            continue;
        Values calls = ir_calls_of(worker->arena, worker->module, ir_name(function));
        if (calls.count)
            report(REPORT_IMAGE_NEED, NEED_HOST_CALLS);
        vec_each (call, &calls)
            LLVMSetOperand(*call, ir_operand_count(*call) - 1,
                           identity_of(program, ir_name(function)));
    }
    return true;
}
