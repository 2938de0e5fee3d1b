// A procedure that kernels may reach, and that has no device code, is named now, and stops the run
// if it is called.
#include "worker/fortran/program.h"

#include <dlfcn.h>

void build_stop(Worker *worker, const char *function, const char *message, LLVMValueRef identity) {
    LLVMValueRef text = ir_add_variable(
        worker->module, "fatweld.message",
        LLVMConstStringInContext2(worker->context, message, strlen(message), false));
    LLVMSetGlobalConstant(text, true);
    LLVMValueRef arguments[] = {text, identity};
    ir_call(worker->builder, worker->module, function, LLVMVoidTypeInContext(worker->context),
            arguments, identity ? 2 : 1);
    LLVMBuildUnreachable(worker->builder);
}

// A CPU image is linked with the host's C, Fortran and OpenMP runtimes. This program has the first.
static bool is_given_by_system(const Worker *worker, const char *name) {
    static const char *const by_driver[] = {"malloc", "free", "vprintf", "__assertfail"};
    if (worker->is_for_gpu)
        return text_is_one_of(name, by_driver);
    return text_starts_with(name, "_Fortran") || text_starts_with(name, "__") ||
           text_starts_with(name, "omp_") || text_starts_with(name, "_Z") ||
           dlsym(dlopen("libm.so.6", RTLD_LAZY), name);
}

static bool is_missing(const Program *program, LLVMValueRef global) {
    const char *name = ir_name(global);
    return LLVMIsDeclaration(global) && ir_is_used(global) && !ir_may_stay_undefined(global) &&
           !map_get(&program->provided, name) && !is_given_by_system(program->worker, name);
}

bool undefined_stop(Program *program) {
    Worker *worker = program->worker;
    each_global (global, worker->module)
        if (is_missing(program, global) && !identity_symbol(global) &&
            !text_starts_with(ir_name(global), "__fatweld_"))
            return fail(worker->diag, "a kernel uses %s, which no unit defines for the device",
                        ir_name(global));
    each_function (function, worker->module) {
        if (!is_missing(program, function) || text_starts_with(ir_name(function), "__fatweld_"))
            continue;
        const char *message =
            arena_printf(worker->arena, "%s has no device code", ir_name(function));
        warn(worker->diag, "%s: a kernel may reach %s", worker->job.output_name, message);
        ir_start_function(worker->builder, function);
        build_stop(worker, "__fatweld_fail", message, NULL);
    }
    return true;
}
