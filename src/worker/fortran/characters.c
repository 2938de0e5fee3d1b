// The launcher turns off flang's pass that shapes calls for a GPU, which cannot pass a complex
// value. So a character argument stays a pair of address and length. Stock code has the address in
// that place and the length after the last argument, and beside it every call is put that way.
#include "worker/fortran/program.h"

static bool is_pair(LLVMTypeRef type) {
    return LLVMGetTypeKind(type) == LLVMStructTypeKind && LLVMIsLiteralStruct(type) &&
           LLVMCountStructElementTypes(type) == 2 &&
           LLVMGetTypeKind(LLVMStructGetTypeAtIndex(type, 0)) == LLVMPointerTypeKind &&
           LLVMGetTypeKind(LLVMStructGetTypeAtIndex(type, 1)) == LLVMIntegerTypeKind;
}

static LLVMTypeRef split_type(LLVMTypeRef type) {
    SCOPED_ARENA(arena);
    unsigned count = LLVMCountParamTypes(type), total = count;
    LLVMTypeRef *parameters = arena_array(&arena, LLVMTypeRef, 2 * (size_t)count);
    LLVMGetParamTypes(type, parameters);
    for (unsigned i = 0; i < count; i++)
        if (is_pair(parameters[i])) {
            parameters[total++] = LLVMStructGetTypeAtIndex(parameters[i], 1);
            parameters[i] = LLVMStructGetTypeAtIndex(parameters[i], 0);
        }
    return total == count ? type
                          : LLVMFunctionType(LLVMGetReturnType(type), parameters, total, false);
}

static void split_call(Worker *worker, LLVMValueRef call) {
    LLVMTypeRef type = split_type(LLVMGetCalledFunctionType(call));
    if (type == LLVMGetCalledFunctionType(call))
        return;
    SCOPED_ARENA(arena);
    unsigned count = LLVMGetNumArgOperands(call), total = count;
    LLVMValueRef *arguments = arena_array(&arena, LLVMValueRef, 2 * (size_t)count);
    ir_insert_before(worker->builder, call);
    for (unsigned i = 0; i < count; i++) {
        arguments[i] = LLVMGetOperand(call, i);
        if (is_pair(LLVMTypeOf(arguments[i]))) {
            arguments[total++] = LLVMBuildExtractValue(worker->builder, arguments[i], 1, "");
            arguments[i] = LLVMBuildExtractValue(worker->builder, arguments[i], 0, "");
        }
    }
    ir_replace(call, LLVMBuildCall2(worker->builder, type, LLVMGetCalledValue(call), arguments,
                                    total, ""));
}

// Starts the outer function.
static LLVMValueRef join_and_call(Worker *worker, LLVMValueRef outer, LLVMValueRef inner) {
    SCOPED_ARENA(arena);
    LLVMBuilderRef builder = worker->builder;
    unsigned count = LLVMCountParams(inner), length = count;
    LLVMValueRef *arguments = arena_array(&arena, LLVMValueRef, count);
    ir_start_function(builder, outer);
    for (unsigned i = 0; i < count; i++) {
        LLVMTypeRef type = LLVMTypeOf(LLVMGetParam(inner, i));
        arguments[i] = LLVMGetParam(outer, i);
        if (is_pair(type))
            arguments[i] = LLVMBuildInsertValue(
                builder, LLVMBuildInsertValue(builder, LLVMGetPoison(type), arguments[i], 0, ""),
                LLVMGetParam(outer, length++), 1, "");
    }
    return LLVMBuildCall2(builder, LLVMGlobalGetValueType(inner), inner, arguments, count, "");
}

// The runtime calls REDUCE's operation that way too, and expects no result but the characters.
LLVMValueRef characters_adapter(Worker *worker, LLVMValueRef procedure, LLVMTypeRef wanted) {
    SCOPED_ARENA(arena);
    LLVMTypeRef own = LLVMGlobalGetValueType(procedure), split = split_type(own);
    if (split == own || !is_pair(LLVMGetReturnType(own)))
        return NULL;
    unsigned count = LLVMCountParamTypes(split);
    LLVMTypeRef *parameters = arena_array(&arena, LLVMTypeRef, count);
    LLVMGetParamTypes(split, parameters);
    if (wanted !=
        LLVMFunctionType(LLVMVoidTypeInContext(worker->context), parameters, count, false))
        return NULL;
    const char *name = arena_printf(&arena, "%s.adapter", ir_name(procedure));
    LLVMValueRef adapter = LLVMGetNamedFunction(worker->module, name);
    if (adapter)
        return adapter;
    adapter = LLVMAddFunction(worker->module, name, wanted);
    join_and_call(worker, adapter, procedure);
    LLVMBuildRetVoid(worker->builder);
    return adapter;
}

// An internal procedure's last parameter, which leads to its host's variables, is last no longer.
static void annotate_host_variables(Worker *worker, LLVMValueRef outer, LLVMValueRef inner) {
    each_use (use, outer) {
        LLVMValueRef callee = ir_direct_callee(LLVMGetUser(use));
        if (callee && text_equal(ir_name(callee), "llvm.init.trampoline"))
            LLVMAddAttributeAtIndex(
                outer, LLVMCountParams(inner),
                LLVMCreateEnumAttribute(
                    worker->context, LLVMGetEnumAttributeKindForName("nest", strlen("nest")), 0));
    }
}

static void split_function(Worker *worker, LLVMValueRef inner) {
    LLVMTypeRef type = split_type(LLVMGlobalGetValueType(inner));
    if (type == LLVMGlobalGetValueType(inner))
        return;
    const char *name = ir_copy_name(worker->arena, inner);
    ir_rename(inner, arena_printf(worker->arena, "%s.joined", name));
    LLVMValueRef outer = LLVMAddFunction(worker->module, name, type);
    LLVMReplaceAllUsesWith(inner, outer);
    if (LLVMIsDeclaration(inner))
        return;
    ir_return(worker->builder, join_and_call(worker, outer, inner));
    LLVMSetLinkage(outer, LLVMGetLinkage(inner));
    LLVMSetLinkage(inner, LLVMInternalLinkage);
    annotate_host_variables(worker, outer, inner);
    ir_set_string_attribute(outer, FROM_LAUNCHER_ATTRIBUTE, "yes");
}

void characters_pass_as_stock_does(Program *program) {
    Worker *worker = program->worker;
    if (!program->is_mixed || !worker->is_for_gpu)
        return;
    SCOPED_ARENA(arena);
    Values functions = {0}, calls = {0};
    each_function (function, worker->module) {
        bool is_launched = *ir_string_attribute(&arena, function, FROM_LAUNCHER_ATTRIBUTE);
        if (is_launched || LLVMIsDeclaration(function))
            vec_push(&arena, &functions, function);
        each_instruction (instruction, function)
            if (is_launched && LLVMIsACallInst(instruction))
                vec_push(&arena, &calls, instruction);
    }
    vec_each (call, &calls)
        split_call(worker, *call);
    vec_each (function, &functions)
        split_function(worker, *function);
}
