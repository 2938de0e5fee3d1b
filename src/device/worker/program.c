// What can be done once the module is known to be all of a program's device code.
#include "device/driver_functions.h"
#include "device/worker/worker.h"

static void internalise(LLVMValueRef global) {
    if (LLVMIsDeclaration(global) || ir_is_llvm_own(global) || ir_is_local(global))
        return;
    LLVMSetVisibility(global, LLVMDefaultVisibility);
    LLVMSetLinkage(global, LLVMInternalLinkage);
}

// The host registers kernels, and the variables that it may write, by name.
static void keep(LLVMValueRef global) {
    if (LLVMGetLinkage(global) == LLVMLinkOnceODRLinkage)
        LLVMSetLinkage(global, LLVMWeakODRLinkage);
}

bool program_optimise(Worker *worker) {
    each_function (function, worker->module)
        (ir_is_kernel(function) || values_contain(&worker->procedures, function)
             ? keep
             : internalise)(function);
    each_global (global, worker->module)
        (LLVMIsExternallyInitialized(global) ? keep : internalise)(global);
    // The optimiser may delete a procedure that is only declared, so they are found again by name.
    Strings names = {0};
    vec_each (procedure, &worker->procedures)
        vec_push(worker->arena, &names, arena_printf(worker->arena, "%s", ir_name(*procedure)));
    if (!target_run_passes(worker, "lto<O2>"))
        return false;
    worker->procedures.count = 0;
    vec_each (name, &names)
        if (LLVMGetNamedFunction(worker->module, *name))
            vec_push(worker->arena, &worker->procedures,
                     LLVMGetNamedFunction(worker->module, *name));
    return true;
}

static void note_if_undefined(Worker *worker, LLVMValueRef global, Strings *undefined) {
    if (LLVMIsDeclaration(global) && LLVMGetFirstUse(global) && !ir_is_llvm_own(global) &&
        ir_address_space(global) != SHARED_SPACE && !driver_provides(ir_name(global)) &&
        !text_equal(ir_name(global), "__nvvm_reflect"))
        vec_push(worker->arena, undefined, ir_name(global));
}

bool program_check_complete(Worker *worker) {
    Strings undefined = {0};
    each_function (function, worker->module)
        note_if_undefined(worker, function, &undefined);
    each_global (global, worker->module)
        note_if_undefined(worker, global, &undefined);
    bool is_mathematics = undefined.count && text_starts_with(undefined.items[0], "__nv_");
    return !undefined.count ||
           fail(worker->diag, "undefined in device code: %s; %s",
                strings_join(worker->arena, &undefined, ", "),
                is_mathematics
                    ? "set CUDA_PATH to a toolkit that has libdevice"
                    : "link the object that defines it, compiled with -fgpu-rdc -foffload-lto");
}
