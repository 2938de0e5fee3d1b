// Makes function bodies load each shared descriptor's address from a slot.
#include "device/protocol.h"
#include "worker/fortran/constants.h"
#include "worker/fortran/initialisers.h"

bool slots_are_wanted(const Worker *worker) {
    return worker->has_unslotted_unit && worker->job.options->share != SHARE_NONE;
}

void openmp_export(LLVMValueRef global) {
    LLVMSetLinkage(global, LLVMWeakAnyLinkage);
    LLVMSetVisibility(global, LLVMProtectedVisibility);
    LLVMSetExternallyInitialized(global, true);
    LLVMSetAlignment(global, POINTER_SIZE);
}

LLVMValueRef slot_for(Worker *worker, LLVMValueRef target, LLVMValueRef function) {
    const char *name =
        slot_name(worker->arena, ir_name(target), function_unit_tag(worker, function));
    LLVMValueRef slot = LLVMGetNamedGlobal(worker->module, name);
    if (slot)
        return slot;
    LLVMTypeRef pointer = LLVMPointerTypeInContext(worker->context, GENERIC_SPACE);
    slot = LLVMAddGlobalInAddressSpace(worker->module, pointer, name,
                                       worker->is_for_gpu ? GLOBAL_SPACE : GENERIC_SPACE);
    if (worker->job.is_openmp) {
        // Only the link can tell whether the type is safe to share. Until then it stays private.
        LLVMSetInitializer(slot, LLVMConstPointerCast(target, pointer));
        openmp_export(slot);
        return slot;
    }
    LLVMSetInitializer(slot, LLVMConstNull(pointer));
    LLVMSetExternallyInitialized(slot, true);
    LLVMSetAlignment(slot, POINTER_SIZE);
    managed_annotate(worker, slot);
    return slot;
}

typedef struct {
    Worker *worker;
    const ModuleGraph *graph;
} Sharing;

static LLVMValueRef load_if_shared(void *context, LLVMValueRef global, LLVMValueRef function) {
    const Sharing *sharing = context;
    LLVMValueRef descriptor = LLVMIsAGlobalAlias(global) ? LLVMAliasGetAliasee(global) : global;
    if (!LLVMIsAGlobalVariable(descriptor) || !module_graph_is_shared(sharing->graph, descriptor))
        return global;
    LLVMBuilderRef builder = sharing->worker->builder;
    LLVMValueRef slot = slot_for(sharing->worker, descriptor, function);
    LLVMValueRef address = LLVMBuildLoad2(builder, LLVMGlobalGetValueType(slot), slot, "");
    return LLVMBuildPointerCast(builder, address, LLVMTypeOf(descriptor), "");
}

static bool rewrite_function(Worker *worker, const ModuleGraph *graph, LLVMValueRef function) {
    return constants_replace_in_function(
               &(Replacer){worker, load_if_shared, &(Sharing){worker, graph}}, function) ||
           fail(worker->diag,
                "%s uses a descriptor in a kind of constant that cannot be rewritten; pass "
                "--share-types=none",
                ir_name(function));
}

static void find_fixed_descriptors(Worker *worker, const ModuleGraph *graph) {
    initialisers_find_leaks(worker, graph);
    each_global (global, worker->module)
        if (type_info_kind(ir_name(global)) && ir_address_space(global) > GLOBAL_SPACE)
            module_graph_node(graph, global)->fixed_because =
                "its descriptor is not in global memory; declare it __device__";
}

bool slots_apply(Worker *worker) {
    bool is_openmp = worker->job.is_openmp;
    if (!slots_are_wanted(worker) ||
        !(is_openmp || module_has_type_info(worker, TYPE_INFO_DESCRIPTOR)))
        return true;
    // flang emits the type info of every module that a unit uses. What is dead must not count.
    if (!target_run_passes(worker, "globaldce"))
        return false;
    ModuleGraph graph = module_graph_build(worker);
    // Under OpenMP the link decides, and patches the addresses that initialisers hold.
    if (!is_openmp)
        find_fixed_descriptors(worker, &graph);
    ShareRules rules = {is_openmp ? SHARE_ALL : worker->job.options->share, worker->job.host,
                        .keeps_initialisers = true};
    Decision decision = privacy_decide(&graph.graph, &rules);
    privacy_warn(&graph.graph, &decision, worker->name, worker->diag);

    initialisers_mend_copies(worker, &graph);
    each_function (function, worker->module)
        if (!LLVMIsDeclaration(function) && !rewrite_function(worker, &graph, function))
            return false;
    vec_each (node, &graph.graph.nodes)
        if ((*node)->host && !(*node)->privacy.cause)
            report(REPORT_HOST_TYPE_READ, (*node)->name);
    return target_run_passes(worker, "globaldce");
}
