// The CPU device's image is a library with its own copy of Fortran's runtime, whose units would not
// be the host's. So its I/O calls the host's copy, by address, and so does the device library where
// it needs fatweld's runtime.
#include "worker/fortran/program.h"

#include "device/protocol.h"

static bool belongs_to_host(const char *name) {
    return text_starts_with(name, "_FortranAio") || text_starts_with(name, "_FortranAPause") ||
           text_equal(name, "_FortranAFlush") || text_starts_with(name, "fatweld_rt_");
}

void host_calls_redirect(Program *program) {
    Worker *worker = program->worker;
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
}
