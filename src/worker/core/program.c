// Optimises a module that is all of a program's device code. Everything that the host or nvlink
// cannot reach is made local, so that LLVM may inline it or drop it.
#include "base/map.h"
#include "device/protocol.h"
#include "worker/core/worker.h"

#include <llvm-c/Comdat.h>
#include <string.h>

// ptxas gives a local function a calling convention of its own. Where no call was inlined, that can
// double a kernel's registers. So unoptimised functions are local only if clang's link makes them
// so.
static bool is_better_visible(LLVMValueRef global) {
    unsigned unoptimised = LLVMGetEnumAttributeKindForName("optnone", strlen("optnone"));
    return LLVMIsAFunction(global) && !ir_is_kernel(global) &&
           LLVMGetVisibility(global) != LLVMHiddenVisibility &&
           LLVMGetEnumAttributeAtIndex(global, (LLVMAttributeIndex)LLVMAttributeFunctionIndex,
                                       unoptimised) &&
           (LLVMGetLinkage(global) != LLVMLinkOnceODRLinkage ||
            LLVMGetUnnamedAddress(global) == LLVMNoUnnamedAddr);
}

// Both linkages let the optimiser drop the global if nothing uses it.
static void internalise(LLVMValueRef global) {
    if (LLVMIsDeclaration(global) || ir_is_llvm_own(global) || ir_is_local(global))
        return;
    LLVMSetLinkage(global,
                   is_better_visible(global) ? LLVMLinkOnceODRLinkage : LLVMInternalLinkage);
    LLVMSetVisibility(global, LLVMDefaultVisibility);
    LLVMSetComdat(global, NULL);
}

// The host registers kernels, and the variables that it may write, by name.
static void keep(LLVMValueRef global) {
    if (LLVMGetLinkage(global) == LLVMLinkOnceODRLinkage)
        LLVMSetLinkage(global, LLVMWeakODRLinkage);
}

static Map set_of(Arena *arena, const Strings *names) {
    Map set = {0};
    vec_each (name, names)
        map_put(arena, &set, *name, *name);
    return set;
}

// The external functions that internalise will make weak. They get their linkage back once the
// optimiser has dropped the unused ones, because ptxas compiles weak functions differently.
static Strings find_strong_functions(Worker *worker) {
    Strings names = {0};
    each_function (function, worker->module)
        if (!LLVMIsDeclaration(function) && LLVMGetLinkage(function) == LLVMExternalLinkage &&
            is_better_visible(function))
            vec_push(worker->arena, &names, arena_printf(worker->arena, "%s", ir_name(function)));
    return names;
}

static void make_strong_again(Worker *worker, const Strings *names) {
    vec_each (name, names)
        if (LLVMGetNamedFunction(worker->module, *name))
            LLVMSetLinkage(LLVMGetNamedFunction(worker->module, *name), LLVMExternalLinkage);
}

static void choose_linkages(Worker *worker) {
    Map exports = set_of(worker->arena, &worker->job.exports);
    Map elsewhere = set_of(worker->arena, &worker->job.kernels_elsewhere);
    each_function (function, worker->module) {
        bool is_own_kernel = ir_is_kernel(function) && !map_get(&elsewhere, ir_name(function));
        if (is_own_kernel || map_get(&exports, ir_name(function)) ||
            values_contain(&worker->procedures, function))
            keep(function);
        else
            internalise(function);
    }
    each_global (global, worker->module) {
        if (LLVMIsExternallyInitialized(global) || map_get(&exports, ir_name(global)))
            keep(global);
        else
            internalise(global);
    }
}

bool program_optimise(Worker *worker) {
    Strings strong = find_strong_functions(worker);
    choose_linkages(worker);
    // The optimiser may delete a procedure that is only declared, so they are found again by name.
    Strings names = {0};
    vec_each (procedure, &worker->procedures)
        vec_push(worker->arena, &names, arena_printf(worker->arena, "%s", ir_name(*procedure)));
    if (!target_run_passes(worker, "lto<O2>"))
        return false;
    make_strong_again(worker, &strong);
    worker->procedures.count = 0;
    vec_each (name, &names)
        if (LLVMGetNamedFunction(worker->module, *name))
            vec_push(worker->arena, &worker->procedures,
                     LLVMGetNamedFunction(worker->module, *name));
    return true;
}

static void report_if_undefined(LLVMValueRef global) {
    if (LLVMIsDeclaration(global) && ir_is_used(global) && !ir_may_stay_undefined(global))
        report(REPORT_UNDEFINED, ir_name(global));
}

void program_report_undefined(Worker *worker) {
    each_function (function, worker->module)
        report_if_undefined(function);
    each_global (global, worker->module)
        report_if_undefined(global);
}
