// Makes function bodies load each shared descriptor's address from a slot.
//
// A constant that names a descriptor, however deeply, is rebuilt from instructions at the start
// of the function, where it dominates every use. The uses themselves are not replaced, only their
// operands, so they keep their metadata.
#include "device/protocol.h"
#include "worker/fortran/initialisers.h"

typedef struct {
    Worker *worker;
    const ModuleGraph *graph;
    LLVMValueRef function;
    Map rebuilt; // by constant
    bool met_unknown_constant;
} Rewrite;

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
    if (worker->job.scope == STAGE_OPENMP_UNIT) {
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

static LLVMValueRef load_slot(Rewrite *rewrite, LLVMValueRef descriptor) {
    LLVMBuilderRef builder = rewrite->worker->builder;
    LLVMValueRef slot = slot_for(rewrite->worker, descriptor, rewrite->function);
    LLVMValueRef address = LLVMBuildLoad2(builder, LLVMGlobalGetValueType(slot), slot, "");
    return LLVMBuildPointerCast(builder, address, LLVMTypeOf(descriptor), "");
}

static LLVMValueRef build_expression(Rewrite *rewrite, LLVMValueRef constant, Values operands) {
    LLVMBuilderRef builder = rewrite->worker->builder;
    LLVMValueRef *operand = operands.items;
    LLVMOpcode opcode = LLVMGetConstOpcode(constant);
    if (opcode == LLVMGetElementPtr)
        return LLVMBuildGEP2(builder, LLVMGetGEPSourceElementType(constant), operand[0],
                             operand + 1, (unsigned)operands.count - 1, "");
    if (operands.count == 1)
        return LLVMBuildCast(builder, opcode, operand[0], LLVMTypeOf(constant), "");
    if (opcode == LLVMAdd || opcode == LLVMSub || opcode == LLVMXor)
        return LLVMBuildBinOp(builder, opcode, operand[0], operand[1], "");
    rewrite->met_unknown_constant = true;
    return constant;
}

// The builder folds constant elements, so instructions start at the first one that is not.
static LLVMValueRef build_aggregate(Rewrite *rewrite, LLVMValueRef constant, Values elements) {
    LLVMBuilderRef builder = rewrite->worker->builder;
    LLVMTypeRef index_type = LLVMInt32TypeInContext(rewrite->worker->context);
    LLVMValueRef result = LLVMGetPoison(LLVMTypeOf(constant));
    for (int want_constants = 1; want_constants >= 0; want_constants--)
        for (unsigned i = 0; i < elements.count; i++) {
            LLVMValueRef element = elements.items[i];
            if (LLVMIsConstant(element) != want_constants)
                continue;
            result = LLVMIsAConstantVector(constant)
                         ? LLVMBuildInsertElement(builder, result, element,
                                                  LLVMConstInt(index_type, i, false), "")
                         : LLVMBuildInsertValue(builder, result, element, i, "");
        }
    return result;
}

static LLVMValueRef rebuild(Rewrite *rewrite, LLVMValueRef value);

static LLVMValueRef rebuild_from_operands(Rewrite *rewrite, LLVMValueRef constant) {
    SCOPED_ARENA(arena);
    Values operands = {0};
    bool has_changed = false;
    for (unsigned i = 0; i < ir_operand_count(constant); i++) {
        vec_push(&arena, &operands, rebuild(rewrite, LLVMGetOperand(constant, i)));
        has_changed |= *vec_last(&operands) != LLVMGetOperand(constant, i);
    }
    if (!has_changed)
        return constant;
    return LLVMIsAConstantExpr(constant) ? build_expression(rewrite, constant, operands)
                                         : build_aggregate(rewrite, constant, operands);
}

static LLVMValueRef rebuild(Rewrite *rewrite, LLVMValueRef value) {
    if (LLVMIsAGlobalAlias(value) && LLVMIsAGlobalVariable(LLVMAliasGetAliasee(value)) &&
        module_graph_is_shared(rewrite->graph, LLVMAliasGetAliasee(value)))
        value = LLVMAliasGetAliasee(value);
    bool is_shared = module_graph_is_shared(rewrite->graph, value);
    if (!is_shared && !LLVMIsAConstantExpr(value) && !ir_is_constant_aggregate(value))
        return value;
    LLVMValueRef result = map_get_pointer(&rewrite->rebuilt, value);
    if (!result) {
        result = is_shared ? load_slot(rewrite, value) : rebuild_from_operands(rewrite, value);
        map_put_pointer(rewrite->worker->arena, &rewrite->rebuilt, value, result);
    }
    return result;
}

static bool rewrite_function(Worker *worker, const ModuleGraph *graph, LLVMValueRef function) {
    Rewrite rewrite = {.worker = worker, .graph = graph, .function = function};
    LLVMValueRef start = ir_first_instruction(function);
    while (LLVMIsAAllocaInst(start))
        start = LLVMGetNextInstruction(start);
    ir_insert_before(worker->builder, start);
    for (LLVMValueRef user = start; user; user = ir_next_instruction(user))
        for (unsigned i = 0; i < ir_operand_count(user); i++) {
            LLVMValueRef operand = LLVMGetOperand(user, i);
            LLVMValueRef rebuilt = LLVMIsAConstant(operand) ? rebuild(&rewrite, operand) : operand;
            if (rebuilt != operand)
                LLVMSetOperand(user, i, rebuilt);
        }
    return !rewrite.met_unknown_constant || fail(worker->diag,
                                                 "%s uses a descriptor in a kind of constant that "
                                                 "cannot be rewritten; pass --share-types=none",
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
    bool is_openmp = worker->job.scope == STAGE_OPENMP_UNIT;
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
