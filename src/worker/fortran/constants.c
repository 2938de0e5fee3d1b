// LLVM's builder folds constants, so the same steps give a constant or instructions.
#include "worker/fortran/constants.h"

#include "base/map.h"

typedef struct {
    const Replacer *replacer;
    LLVMValueRef function;
    Map rebuilt; // by constant
    bool met_unknown_constant;
} Rewrite;

static LLVMValueRef build_expression(Rewrite *rewrite, LLVMValueRef constant, Values operands) {
    LLVMBuilderRef builder = rewrite->replacer->worker->builder;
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

static LLVMValueRef constant_aggregate(LLVMValueRef old, Values elements) {
    LLVMTypeRef type = LLVMTypeOf(old);
    if (LLVMIsAConstantArray(old))
        return LLVMConstArray2(LLVMGetElementType(type), elements.items, elements.count);
    return LLVMIsAConstantVector(old)
               ? LLVMConstVector(elements.items, (unsigned)elements.count)
               : LLVMConstNamedStruct(type, elements.items, (unsigned)elements.count);
}

// The builder folds constant elements, so instructions start at the first one that is not.
static LLVMValueRef build_aggregate(Rewrite *rewrite, LLVMValueRef constant, Values elements) {
    LLVMBuilderRef builder = rewrite->replacer->worker->builder;
    LLVMTypeRef index_type = LLVMInt32TypeInContext(rewrite->replacer->worker->context);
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
    bool has_changed = false, is_constant = true;
    for (unsigned i = 0; i < ir_operand_count(constant); i++) {
        vec_push(&arena, &operands, rebuild(rewrite, LLVMGetOperand(constant, i)));
        has_changed |= *vec_last(&operands) != LLVMGetOperand(constant, i);
        is_constant &= LLVMIsConstant(*vec_last(&operands));
    }
    if (!has_changed)
        return constant;
    if (is_constant && !LLVMIsAConstantExpr(constant))
        return constant_aggregate(constant, operands);
    return LLVMIsAConstantExpr(constant) ? build_expression(rewrite, constant, operands)
                                         : build_aggregate(rewrite, constant, operands);
}

static LLVMValueRef rebuild(Rewrite *rewrite, LLVMValueRef value) {
    const Replacer *replacer = rewrite->replacer;
    if (!LLVMIsAGlobalValue(value) && !LLVMIsAConstantExpr(value) &&
        !ir_is_constant_aggregate(value))
        return value;
    LLVMValueRef result = map_get_pointer(&rewrite->rebuilt, value);
    if (!result) {
        result = LLVMIsAGlobalValue(value)
                     ? replacer->replace(replacer->context, value, rewrite->function)
                     : rebuild_from_operands(rewrite, value);
        map_put_pointer(replacer->worker->arena, &rewrite->rebuilt, value, result);
    }
    return result;
}

bool constants_replace_in_function(const Replacer *replacer, LLVMValueRef function) {
    Rewrite rewrite = {replacer, .function = function};
    LLVMValueRef start = ir_first_instruction(function);
    while (start && LLVMIsAAllocaInst(start))
        start = LLVMGetNextInstruction(start);
    if (start)
        ir_insert_before(replacer->worker->builder, start);
    for (LLVMValueRef user = start; user; user = ir_next_instruction(user))
        for (unsigned i = 0; i < ir_operand_count(user); i++) {
            LLVMValueRef operand = LLVMGetOperand(user, i);
            LLVMValueRef rebuilt = LLVMIsAConstant(operand) ? rebuild(&rewrite, operand) : operand;
            if (rebuilt != operand)
                LLVMSetOperand(user, i, rebuilt);
        }
    return !rewrite.met_unknown_constant;
}

void constants_replace_in_initialiser(const Replacer *replacer, LLVMValueRef variable) {
    LLVMClearInsertionPosition(replacer->worker->builder);
    if (LLVMGetInitializer(variable))
        LLVMSetInitializer(variable,
                           rebuild(&(Rewrite){.replacer = replacer}, LLVMGetInitializer(variable)));
}
