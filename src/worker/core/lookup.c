// Finds the kernel or variable that an option such as --managed names, by the rules of
// device/user_names.h.
#include "device/user_names.h"
#include "worker/core/worker.h"

bool lookup_user_name(Worker *worker, const char *name, bool is_kernel, LLVMValueRef *found) {
    Strings symbols = {0};
    each_function (function, worker->module)
        if (is_kernel && !LLVMIsDeclaration(function))
            vec_push(worker->arena, &symbols, ir_name(function));
    each_global (global, worker->module)
        if (!is_kernel)
            vec_push(worker->arena, &symbols, ir_name(global));
    const char *symbol;
    if (!user_name_find(name, &symbols, is_kernel, &symbol, worker->diag))
        return false;
    *found = NULL;
    if (symbol)
        *found = is_kernel ? LLVMGetNamedFunction(worker->module, symbol)
                           : LLVMGetNamedGlobal(worker->module, symbol);
    // A missing name is an error only for `fatweld device`. Elsewhere, one FATWELD_FLAGS serves a
    // whole build, most of whose units lack the name.
    if (!*found && !worker->job.is_whole_program && !worker->job.is_openmp)
        return user_name_is_missing(name, is_kernel, worker->diag);
    return true;
}
