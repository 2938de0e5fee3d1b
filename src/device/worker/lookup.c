#include "device/user_names.h"
#include "device/worker/worker.h"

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
    *found = symbol
                 ? (is_kernel ? LLVMGetNamedFunction : LLVMGetNamedGlobal)(worker->module, symbol)
                 : NULL;
    // One FATWELD_FLAGS serves a whole build, so only `fatweld device` insists.
    if (!*found && worker->job.scope == STAGE_PART)
        return user_name_is_missing(name, is_kernel, worker->diag);
    return true;
}
