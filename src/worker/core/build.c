// Short forms of what the passes build again and again.
#include "worker/core/ir.h"

#include <string.h>

LLVMTypeRef ir_pointer_type(LLVMContextRef context) {
    return LLVMPointerTypeInContext(context, GENERIC_SPACE);
}

LLVMValueRef ir_add_variable(LLVMModuleRef module, const char *name, LLVMValueRef value) {
    LLVMValueRef variable = LLVMAddGlobal(module, LLVMTypeOf(value), name);
    LLVMSetInitializer(variable, value);
    LLVMSetLinkage(variable, LLVMInternalLinkage);
    return variable;
}

LLVMValueRef ir_declare_pure(LLVMModuleRef module, const char *name, LLVMTypeRef result,
                             LLVMTypeRef parameter) {
    static const char *const attributes[] = {"memory", "nounwind", "willreturn", "nosync",
                                             "nofree"};
    LLVMValueRef function = LLVMGetNamedFunction(module, name);
    if (!function)
        function = LLVMAddFunction(module, name, LLVMFunctionType(result, &parameter, 1, false));
    for (size_t i = 0; i < sizeof attributes / sizeof *attributes; i++) // memory's 0 is "none"
        ir_add_attribute(LLVMGetModuleContext(module), function, attributes[i]);
    return function;
}

void ir_start_function(LLVMBuilderRef builder, LLVMValueRef function) {
    LLVMRemoveEnumAttributeAtIndex(function, (LLVMAttributeIndex)LLVMAttributeFunctionIndex,
                                   LLVMGetEnumAttributeKindForName("memory", strlen("memory")));
    LLVMRemoveEnumAttributeAtIndex(
        function, (LLVMAttributeIndex)LLVMAttributeFunctionIndex,
        LLVMGetEnumAttributeKindForName("willreturn", strlen("willreturn")));
    LLVMGlobalClearMetadata(function);
    LLVMSetLinkage(function, LLVMInternalLinkage);
    LLVMPositionBuilderAtEnd(
        builder, LLVMAppendBasicBlockInContext(LLVMGetValueContext(function), function, ""));
    LLVMSetCurrentDebugLocation2(builder, NULL);
}

void ir_start_inlined_function(LLVMBuilderRef builder, LLVMValueRef function) {
    ir_start_function(builder, function);
    ir_add_attribute(LLVMGetValueContext(function), function, "alwaysinline");
}

LLVMValueRef ir_call(LLVMBuilderRef builder, LLVMModuleRef module, const char *name,
                     LLVMTypeRef result, LLVMValueRef *arguments, unsigned count) {
    SCOPED_ARENA(arena);
    LLVMTypeRef *parameters = arena_array(&arena, LLVMTypeRef, count);
    for (unsigned i = 0; i < count; i++)
        parameters[i] = LLVMTypeOf(arguments[i]);
    LLVMTypeRef type = LLVMFunctionType(result, parameters, count, false);
    LLVMValueRef function = LLVMGetNamedFunction(module, name);
    return LLVMBuildCall2(builder, type, function ? function : LLVMAddFunction(module, name, type),
                          arguments, count, "");
}

void ir_redirect(LLVMValueRef call, const char *name) {
    LLVMModuleRef module = LLVMGetGlobalParent(ir_function_of(call));
    LLVMValueRef function = LLVMGetNamedFunction(module, name);
    LLVMSetOperand(call, ir_operand_count(call) - 1,
                   function ? function
                            : LLVMAddFunction(module, name, LLVMGetCalledFunctionType(call)));
}

void ir_return(LLVMBuilderRef builder, LLVMValueRef call) {
    if (LLVMGetTypeKind(LLVMTypeOf(call)) == LLVMVoidTypeKind)
        LLVMBuildRetVoid(builder);
    else
        LLVMBuildRet(builder, call);
}

LLVMValueRef ir_offset(LLVMBuilderRef builder, LLVMValueRef pointer, uint64_t bytes) {
    LLVMContextRef context = LLVMGetValueContext(pointer);
    LLVMValueRef offset = LLVMConstInt(LLVMInt64TypeInContext(context), bytes, false);
    return LLVMBuildGEP2(builder, LLVMInt8TypeInContext(context), pointer, &offset, 1, "");
}

LLVMValueRef ir_const_offset(LLVMValueRef pointer, uint64_t bytes) {
    LLVMContextRef context = LLVMGetValueContext(pointer);
    LLVMValueRef offset = LLVMConstInt(LLVMInt64TypeInContext(context), bytes, false);
    return LLVMConstGEP2(LLVMInt8TypeInContext(context), pointer, &offset, 1);
}

void ir_add_empty_metadata(LLVMValueRef instruction, const char *kind) {
    LLVMContextRef context = LLVMGetValueContext(instruction);
    LLVMSetMetadata(instruction, LLVMGetMDKindIDInContext(context, kind, (unsigned)strlen(kind)),
                    LLVMMetadataAsValue(context, LLVMMDNodeInContext2(context, NULL, 0)));
}

void ir_annotate_call(LLVMValueRef call, const char *name, uint64_t value) {
    unsigned kind = LLVMGetEnumAttributeKindForName(name, strlen(name));
    LLVMAddCallSiteAttribute(call, (LLVMAttributeIndex)LLVMAttributeFunctionIndex,
                             LLVMCreateEnumAttribute(LLVMGetValueContext(call), kind, value));
}

void ir_replace(LLVMValueRef instruction, LLVMValueRef value) {
    LLVMReplaceAllUsesWith(instruction, value);
    LLVMInstructionEraseFromParent(instruction);
}
