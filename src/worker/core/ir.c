// What LLVM's C++ interface has and its C interface lacks, such as walking a function's
// instructions and folding the offsets of a getelementptr.
#include "worker/core/ir.h"

#include "base/text.h"

#include <llvm-c/DebugInfo.h>
#include <string.h>

unsigned ir_llvm_major(void) {
    unsigned major;
    LLVMGetVersion(&major, NULL, NULL);
    return major;
}

bool values_contain(const Values *values, LLVMValueRef wanted) {
    vec_each (value, values)
        if (*value == wanted)
            return true;
    return false;
}

static LLVMValueRef first_from(LLVMBasicBlockRef block) {
    return block ? LLVMGetFirstInstruction(block) : NULL;
}

LLVMValueRef ir_first_instruction(LLVMValueRef function) {
    return first_from(LLVMGetFirstBasicBlock(function));
}

LLVMValueRef ir_next_instruction(LLVMValueRef instruction) {
    LLVMValueRef next = LLVMGetNextInstruction(instruction);
    return next ? next : first_from(LLVMGetNextBasicBlock(LLVMGetInstructionParent(instruction)));
}

LLVMValueRef ir_function_of(LLVMValueRef instruction) {
    return LLVMGetBasicBlockParent(LLVMGetInstructionParent(instruction));
}

unsigned ir_operand_count(LLVMValueRef value) {
    return (unsigned)LLVMGetNumOperands(value);
}

const char *ir_name(LLVMValueRef value) {
    size_t length;
    const char *name = LLVMGetValueName2(value, &length);
    return length ? name : "";
}

const char *ir_copy_name(Arena *arena, LLVMValueRef value) {
    return arena_printf(arena, "%s", ir_name(value));
}

void ir_rename(LLVMValueRef value, const char *name) {
    LLVMSetValueName2(value, name, strlen(name));
}

const char *ir_string_attribute(Arena *arena, LLVMValueRef function, const char *key) {
    LLVMAttributeRef attribute = LLVMGetStringAttributeAtIndex(
        function, (LLVMAttributeIndex)LLVMAttributeFunctionIndex, key, (unsigned)strlen(key));
    unsigned length = 0;
    const char *value = attribute ? LLVMGetStringAttributeValue(attribute, &length) : "";
    return arena_strndup(arena, value, length);
}

void ir_set_string_attribute(LLVMValueRef function, const char *key, const char *value) {
    LLVMAttributeIndex index = (LLVMAttributeIndex)LLVMAttributeFunctionIndex;
    if (value)
        LLVMAddAttributeAtIndex(function, index,
                                LLVMCreateStringAttribute(LLVMGetValueContext(function), key,
                                                          (unsigned)strlen(key), value,
                                                          (unsigned)strlen(value)));
    else
        LLVMRemoveStringAttributeAtIndex(function, index, key, (unsigned)strlen(key));
}

bool ir_has_attribute(LLVMValueRef function, const char *name) {
    return LLVMGetEnumAttributeAtIndex(function, (LLVMAttributeIndex)LLVMAttributeFunctionIndex,
                                       LLVMGetEnumAttributeKindForName(name, strlen(name))) != NULL;
}

void ir_add_attribute(LLVMContextRef context, LLVMValueRef function, const char *name) {
    LLVMAddAttributeAtIndex(
        function, (LLVMAttributeIndex)LLVMAttributeFunctionIndex,
        LLVMCreateEnumAttribute(context, LLVMGetEnumAttributeKindForName(name, strlen(name)), 0));
}

LLVMValueRef ir_find(LLVMModuleRef module, const char *name) {
    LLVMValueRef function = LLVMGetNamedFunction(module, name);
    return function ? function : LLVMGetNamedGlobal(module, name);
}

Values ir_named_nodes(Arena *arena, LLVMModuleRef module, const char *name) {
    Values nodes = {0};
    vec_reserve(arena, &nodes, LLVMGetNamedMetadataNumOperands(module, name));
    LLVMGetNamedMetadataOperands(module, name, nodes.items);
    nodes.count = nodes.capacity;
    return nodes;
}

Values ir_calls_of(Arena *arena, LLVMModuleRef module, const char *name) {
    Values calls = {0};
    LLVMValueRef function = LLVMGetNamedFunction(module, name);
    for (LLVMUseRef use = function ? LLVMGetFirstUse(function) : NULL; use;
         use = LLVMGetNextUse(use))
        if (ir_direct_callee(LLVMGetUser(use)) == function)
            vec_push(arena, &calls, LLVMGetUser(use));
    return calls;
}

unsigned ir_operand_number(LLVMUseRef use) {
    unsigned number = 0;
    while (LLVMGetOperandUse(LLVMGetUser(use), number) != use)
        number++;
    return number;
}

bool ir_is_only_listed(LLVMValueRef constant) {
    LLVMUseRef use = LLVMIsAConstantArray(constant) ? LLVMGetFirstUse(constant) : NULL;
    return use && !LLVMGetNextUse(use) && ir_is_llvm_own(LLVMGetUser(use));
}

void ir_insert_before(LLVMBuilderRef builder, LLVMValueRef instruction) {
    LLVMPositionBuilderBefore(builder, instruction);
    LLVMSetCurrentDebugLocation2(builder, LLVMInstructionGetDebugLoc(instruction));
}

void ir_copy_mmra(LLVMValueRef from, LLVMValueRef to) {
    unsigned kind = LLVMGetMDKindIDInContext(LLVMGetValueContext(from), "mmra", strlen("mmra"));
    LLVMSetMetadata(to, kind, LLVMGetMetadata(from, kind));
}

bool ir_is_kernel(LLVMValueRef function) {
    return LLVMGetFunctionCallConv(function) == LLVMPTXKernelCallConv ||
           text_starts_with(ir_name(function), "__omp_offloading_");
}

bool ir_is_local(LLVMValueRef global) {
    return LLVMGetLinkage(global) == LLVMInternalLinkage ||
           LLVMGetLinkage(global) == LLVMPrivateLinkage;
}

bool ir_is_llvm_own(LLVMValueRef global) {
    return text_starts_with(ir_name(global), "llvm.");
}

bool ir_is_used(LLVMValueRef value) {
    each_use (use, value) {
        LLVMValueRef user = LLVMGetUser(use);
        if (!LLVMIsAConstant(user) || LLVMIsAGlobalValue(user) || ir_is_used(user))
            return true;
    }
    return false;
}

// threadIdx and its kin are weak variables, which ptxas defines.
bool ir_may_stay_undefined(LLVMValueRef global) {
    return ir_is_llvm_own(global) || ir_address_space(global) == SHARED_SPACE ||
           (LLVMIsAGlobalVariable(global) && LLVMGetLinkage(global) == LLVMExternalWeakLinkage) ||
           text_equal(ir_name(global), "__nvvm_reflect");
}

unsigned ir_address_space(LLVMValueRef pointer) {
    return LLVMGetPointerAddressSpace(LLVMTypeOf(pointer));
}

uint64_t ir_size_of(LLVMModuleRef module, LLVMTypeRef type) {
    return LLVMTypeIsSized(type) ? LLVMABISizeOfType(LLVMGetModuleDataLayout(module), type) : 0;
}

static LLVMValueRef called_value(LLVMValueRef instruction) {
    return LLVMIsACallInst(instruction) || LLVMIsAInvokeInst(instruction)
               ? LLVMGetCalledValue(instruction)
               : NULL;
}

LLVMValueRef ir_direct_callee(LLVMValueRef instruction) {
    LLVMValueRef callee = called_value(instruction);
    return callee ? LLVMIsAFunction(callee) : NULL;
}

bool ir_is_indirect_call(LLVMValueRef instruction) {
    LLVMValueRef callee = called_value(instruction);
    return callee && !LLVMIsAConstant(callee) && !LLVMIsAInlineAsm(callee);
}

bool ir_is_memory_copy(LLVMValueRef instruction) {
    return LLVMIsAMemCpyInst(instruction) || LLVMIsAMemMoveInst(instruction);
}

LLVMTypeRef ir_element_type(LLVMTypeRef aggregate, unsigned index) {
    return LLVMGetTypeKind(aggregate) == LLVMStructTypeKind
               ? LLVMStructGetTypeAtIndex(aggregate, index)
               : LLVMGetElementType(aggregate);
}

uint64_t ir_element_offset(LLVMModuleRef module, LLVMTypeRef aggregate, unsigned index) {
    return LLVMGetTypeKind(aggregate) == LLVMStructTypeKind
               ? LLVMOffsetOfElement(LLVMGetModuleDataLayout(module), aggregate, index)
               : index * ir_size_of(module, LLVMGetElementType(aggregate));
}

bool ir_gep_offset(LLVMModuleRef module, LLVMValueRef gep, int64_t *offset) {
    LLVMTypeRef type = LLVMGetGEPSourceElementType(gep);
    uint64_t sum = 0;
    for (unsigned i = 1; i < ir_operand_count(gep); i++) {
        LLVMValueRef operand = LLVMIsAConstantInt(LLVMGetOperand(gep, i));
        if (!operand || LLVMGetIntTypeWidth(LLVMTypeOf(operand)) > 64)
            return false;
        uint64_t index = (uint64_t)LLVMConstIntGetSExtValue(operand);
        bool is_field = i > 1 && LLVMGetTypeKind(type) == LLVMStructTypeKind;
        if (is_field)
            sum += ir_element_offset(module, type, (unsigned)index);
        if (i > 1)
            type = ir_element_type(type, (unsigned)index);
        if (!is_field)
            sum += index * ir_size_of(module, type);
    }
    *offset = (int64_t)sum;
    return true;
}

LLVMValueRef ir_strip_offsets(LLVMModuleRef module, LLVMValueRef pointer, int64_t *offset) {
    *offset = 0;
    while (LLVMIsAInstruction(pointer) || LLVMIsAConstantExpr(pointer)) {
        LLVMOpcode opcode = LLVMIsAInstruction(pointer) ? LLVMGetInstructionOpcode(pointer)
                                                        : LLVMGetConstOpcode(pointer);
        int64_t step = 0;
        if (opcode != LLVMAddrSpaceCast && opcode != LLVMBitCast &&
            !(opcode == LLVMGetElementPtr && ir_gep_offset(module, pointer, &step)))
            break;
        *offset = (int64_t)((uint64_t)*offset + (uint64_t)step);
        pointer = LLVMGetOperand(pointer, 0);
    }
    return pointer;
}

bool ir_is_constant_aggregate(LLVMValueRef constant) {
    return LLVMIsAConstantStruct(constant) || LLVMIsAConstantArray(constant) ||
           LLVMIsAConstantVector(constant);
}

LLVMValueRef ir_constant_at(LLVMModuleRef module, LLVMValueRef constant, uint64_t offset) {
    while (constant) {
        LLVMTypeRef type = LLVMTypeOf(constant);
        LLVMTypeKind kind = LLVMGetTypeKind(type);
        uint64_t size = ir_size_of(module, type);
        if (offset >= size)
            return NULL;
        if (kind != LLVMStructTypeKind && kind != LLVMArrayTypeKind)
            return offset ? NULL : constant;
        unsigned index = kind == LLVMStructTypeKind
                             ? LLVMElementAtOffset(LLVMGetModuleDataLayout(module), type, offset)
                             : (unsigned)(offset / (size / LLVMGetArrayLength2(type)));
        offset -= ir_element_offset(module, type, index);
        constant = LLVMGetAggregateElement(constant, index);
    }
    return NULL;
}

void ir_named_globals(Arena *arena, LLVMValueRef constant, Values *globals) {
    if (!constant || !LLVMIsAConstant(constant) || LLVMIsABlockAddress(constant))
        return;
    if (LLVMIsAGlobalAlias(constant))
        ir_named_globals(arena, LLVMAliasGetAliasee(constant), globals);
    else if (LLVMIsAGlobalValue(constant))
        vec_push(arena, globals, constant);
    else
        for (unsigned i = 0; i < ir_operand_count(constant); i++)
            ir_named_globals(arena, LLVMGetOperand(constant, i), globals);
}
