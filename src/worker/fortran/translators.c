// Type-bound calls outside OpenMP. The host's binding tables hold host procedures, so each indirect
// call first passes its callee through a translator, which compares it with a slot for each
// procedure of the module. It swaps a host procedure for the device's, and leaves any other alone.
#include "worker/core/module_graph.h"

static void find_bound_procedures(Worker *worker) {
    Map seen = {0};
    each_global (global, worker->module) {
        Values named = {0};
        if (type_info_kind(ir_name(global)))
            ir_named_globals(worker->arena, LLVMGetInitializer(global), &named);
        vec_each (value, &named)
            if (LLVMIsAFunction(*value) && !ir_is_local(*value) &&
                !map_get_pointer(&seen, *value)) {
                map_put_pointer(worker->arena, &seen, *value, *value);
                vec_push(worker->arena, &worker->procedures, *value);
            }
    }
}

static Values indirect_calls(Worker *worker) {
    Values calls = {0};
    each_function (function, worker->module)
        each_instruction (instruction, function)
            if (ir_is_indirect_call(instruction))
                vec_push(worker->arena, &calls, instruction);
    return calls;
}

// flang loads a binding's procedure as an integer, at a constant offset in the table.
static unsigned binding_called(Worker *worker, LLVMValueRef callee) {
    LLVMValueRef load =
        LLVMIsAIntToPtrInst(callee) ? LLVMIsALoadInst(LLVMGetOperand(callee, 0)) : NULL;
    int64_t offset;
    if (!load ||
        !LLVMIsALoadInst(ir_strip_offsets(worker->module, LLVMGetOperand(load, 0), &offset)) ||
        offset < 0 || offset % BINDING_SIZE || offset / BINDING_SIZE >= BINDING_LIMIT)
        return BINDING_UNKNOWN;
    return (unsigned)(offset / BINDING_SIZE);
}

void translators_find_procedures(Worker *worker) {
    if (slots_are_wanted(worker) && indirect_calls(worker).count)
        find_bound_procedures(worker);
}

static void define_comparing(Worker *worker, LLVMValueRef translator, LLVMValueRef caller) {
    LLVMBuilderRef builder = worker->builder;
    LLVMSetLinkage(translator, LLVMInternalLinkage);
    LLVMPositionBuilderAtEnd(builder,
                             LLVMAppendBasicBlockInContext(worker->context, translator, ""));
    LLVMSetCurrentDebugLocation2(builder, NULL);
    LLVMValueRef callee = LLVMGetParam(translator, 0), result = callee;
    vec_each (procedure, &worker->procedures) {
        LLVMValueRef host =
            LLVMBuildLoad2(builder, LLVMTypeOf(callee), slot_for(worker, *procedure, caller), "");
        result = LLVMBuildSelect(builder, LLVMBuildICmp(builder, LLVMIntEQ, callee, host, ""),
                                 *procedure, result, "");
    }
    LLVMBuildRet(builder, result);
}

static LLVMValueRef comparing_translator(Worker *worker, unsigned binding, LLVMTypeRef type,
                                         LLVMValueRef caller) {
    const char *name = translator_name(worker->arena, binding);
    LLVMValueRef translator = LLVMGetNamedFunction(worker->module, name);
    if (!translator) {
        translator = LLVMAddFunction(worker->module, name, type);
        define_comparing(worker, translator, caller);
    }
    return translator;
}

void translators_apply(Worker *worker) {
    if (!slots_are_wanted(worker) ||
        !(worker->procedures.count || module_has_type_info(worker, TYPE_INFO_BINDINGS)))
        return;
    LLVMTypeRef pointer = LLVMPointerTypeInContext(worker->context, GENERIC_SPACE);
    LLVMTypeRef type = LLVMFunctionType(pointer, &pointer, 1, false);
    Values calls = indirect_calls(worker);
    vec_each (call, &calls) {
        LLVMValueRef callee = LLVMGetCalledValue(*call);
        unsigned binding = binding_called(worker, callee);
        LLVMValueRef translator =
            comparing_translator(worker, binding, type, ir_function_of(*call));
        ir_insert_before(worker->builder, *call);
        LLVMSetOperand(*call, ir_operand_count(*call) - 1,
                       LLVMBuildCall2(worker->builder, type, translator, &callee, 1, ""));
    }
}
