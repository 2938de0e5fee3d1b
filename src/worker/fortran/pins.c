// Chooses the procedures of an OpenMP unit that a translated call may have to reach, and pins them.
//
// A pin keeps its procedure through the device link. Bindings need one, and so does any procedure
// that the unit's host code points at. Another unit may point at the rest, so they are pinned too,
// unless that could break a GPU's link: it drops dead code, with whatever that leaves undefined.
// Both sides then leave a mark, from which the link can tell that a pointer would go untranslated.
#include "worker/core/module_graph.h"

static bool is_always_defined(const char *name) {
    return text_starts_with(name, "omp_") || text_starts_with(name, "__kmpc_");
}

// The nodes that lead to something which the unit does not define.
static Map find_incomplete(Worker *worker, const ModuleGraph *graph) {
    Map incomplete = {0};
    Nodes pending = {0};
    each_function (function, worker->module)
        if (LLVMIsDeclaration(function) && !ir_is_llvm_own(function) &&
            !is_always_defined(ir_name(function)))
            vec_push(worker->arena, &pending, module_graph_node(graph, function));
    each_global (global, worker->module)
        if (LLVMIsDeclaration(global) && !ir_is_llvm_own(global))
            vec_push(worker->arena, &pending, module_graph_node(graph, global));
    for (size_t i = 0; i < pending.count; i++)
        vec_each (referrer, &pending.items[i]->referrers)
            if (!map_get_pointer(&incomplete, *referrer)) {
                map_put_pointer(worker->arena, &incomplete, *referrer, *referrer);
                vec_push(worker->arena, &pending, *referrer);
            }
    return incomplete;
}

static bool can_be_pinned(LLVMValueRef function) {
    return function && !LLVMIsDeclaration(function) && !ir_is_local(function) &&
           !ir_is_kernel(function) && !text_starts_with(ir_name(function), "__omp_offloading_");
}

static bool is_pinned(Worker *worker, LLVMValueRef procedure) {
    return LLVMGetNamedGlobal(worker->module, pin_name(worker->arena, ir_name(procedure))) != NULL;
}

static void pin(Worker *worker, LLVMValueRef procedure) {
    if (is_pinned(worker, procedure))
        return;
    LLVMValueRef global = LLVMAddGlobal(worker->module, LLVMTypeOf(procedure),
                                        pin_name(worker->arena, ir_name(procedure)));
    LLVMSetInitializer(global, procedure);
    openmp_export(global);
}

static bool pin_by_name(Worker *worker, const char *name) {
    LLVMValueRef function = LLVMGetNamedFunction(worker->module, name);
    if (can_be_pinned(function))
        pin(worker, function);
    return can_be_pinned(function);
}

static void add_mark(Worker *worker, const char *name) {
    LLVMTypeRef word = LLVMInt64TypeInContext(worker->context);
    LLVMValueRef mark = LLVMAddGlobal(worker->module, word, portable_name(worker->arena, name));
    LLVMSetInitializer(mark, LLVMConstNull(word));
    openmp_export(mark);
}

void pins_apply(Worker *worker) {
    vec_each (procedure, &worker->procedures)
        pin(worker, *procedure);
    vec_each (name, &worker->job.bindings)
        pin_by_name(worker, *name);
    vec_each (name, &worker->job.pointed_at)
        if (!pin_by_name(worker, *name) && worker->is_for_gpu)
            add_mark(worker, pointer_mark_name(worker->arena, *name));
    ModuleGraph graph = module_graph_build(worker);
    Map incomplete = worker->is_for_gpu ? find_incomplete(worker, &graph) : (Map){0};
    each_function (function, worker->module) {
        if (!can_be_pinned(function) || is_pinned(worker, function))
            continue;
        if (map_get_pointer(&incomplete, module_graph_node(&graph, function)))
            add_mark(worker, unpinned_mark_name(worker->arena, ir_name(function)));
        else
            pin(worker, function);
    }
    vec_each (name, &worker->job.call_marks)
        add_mark(worker, *name);
}
