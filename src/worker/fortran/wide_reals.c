// A GPU has no reals of kind 10 or 16, and LLVM cannot compile so much as a load of one. They may
// still lie in memory, as components do.
#include "worker/fortran/places.h"
#include "worker/fortran/program.h"

static unsigned wide_kind(LLVMTypeRef type) {
    switch (LLVMGetTypeKind(type)) {
    case LLVMX86_FP80TypeKind:
        return 10;
    case LLVMFP128TypeKind:
        return 16;
    case LLVMArrayTypeKind:
    case LLVMVectorTypeKind:
        return wide_kind(LLVMGetElementType(type));
    case LLVMStructTypeKind:
        for (unsigned i = 0; i < LLVMCountStructElementTypes(type); i++)
            if (wide_kind(LLVMStructGetTypeAtIndex(type, i)))
                return wide_kind(LLVMStructGetTypeAtIndex(type, i));
        return 0;
    default:
        return 0;
    }
}

static unsigned wide_kind_in(LLVMValueRef instruction) {
    unsigned kind = wide_kind(LLVMTypeOf(instruction));
    for (unsigned i = 0; !kind && i < ir_operand_count(instruction); i++)
        kind = wide_kind(LLVMTypeOf(LLVMGetOperand(instruction, i)));
    return kind;
}

static void remove_instruction(Worker *worker, LLVMValueRef instruction) {
    if (LLVMIsAReturnInst(instruction)) {
        ir_insert_before(worker->builder, instruction);
        LLVMBuildUnreachable(worker->builder);
    }
    if (LLVMGetFirstUse(instruction))
        LLVMReplaceAllUsesWith(instruction, LLVMGetPoison(LLVMTypeOf(instruction)));
    LLVMInstructionEraseFromParent(instruction);
}

static void stop_in(Program *program, LLVMValueRef function) {
    Worker *worker = program->worker;
    LLVMBasicBlockRef stopped = NULL;
    for (LLVMValueRef next, instruction = ir_first_instruction(function); instruction;
         instruction = next) {
        next = ir_next_instruction(instruction);
        unsigned kind = wide_kind_in(instruction);
        if (!kind)
            continue;
        // Fortran's runtime has branches for every kind, which deserve no warning.
        if (!LLVMIsAPHINode(instruction) && LLVMGetInstructionParent(instruction) != stopped) {
            faults_stop_before(
                program, instruction,
                arena_printf(worker->arena, "uses a real of kind %u, which a GPU lacks", kind),
                place_of(worker, instruction).file != NULL);
            stopped = LLVMGetInstructionParent(instruction);
        }
        remove_instruction(worker, instruction);
    }
}

void wide_reals_stop(Program *program) {
    vec_each (global, &program->reached)
        if (LLVMIsAFunction(*global))
            stop_in(program, *global);
}

// Each becomes 128 bits, since LLVM writes no padding after an integer of 80 in PTX.
static LLVMValueRef as_integers(Worker *worker, LLVMValueRef constant) {
    LLVMTypeRef type = LLVMTypeOf(constant);
    bool is_array = LLVMGetTypeKind(type) == LLVMArrayTypeKind;
    if (!wide_kind(type))
        return constant;
    if (!is_array && LLVMGetTypeKind(type) != LLVMStructTypeKind) {
        LLVMTypeRef bits = LLVMIntTypeInContext(worker->context, wide_kind(type) == 10 ? 80 : 128);
        return LLVMBuildZExt(worker->builder, LLVMConstBitCast(constant, bits),
                             LLVMInt128TypeInContext(worker->context), "");
    }
    SCOPED_ARENA(arena);
    unsigned count = is_array ? LLVMGetArrayLength(type) : LLVMCountStructElementTypes(type);
    LLVMValueRef *elements = arena_array(&arena, LLVMValueRef, count);
    for (unsigned i = 0; i < count; i++)
        elements[i] = as_integers(worker, LLVMGetAggregateElement(constant, i));
    return is_array && count ? LLVMConstArray2(LLVMTypeOf(elements[0]), elements, count)
                             : LLVMConstStructInContext(worker->context, elements, count,
                                                        !is_array && LLVMIsPackedStruct(type));
}

static void retype(Worker *worker, LLVMValueRef old) {
    LLVMValueRef value = as_integers(worker, LLVMGetInitializer(old));
    LLVMValueRef new =
        LLVMAddGlobalInAddressSpace(worker->module, LLVMTypeOf(value), "", ir_address_space(old));
    LLVMSetInitializer(new, value);
    LLVMSetLinkage(new, LLVMGetLinkage(old));
    LLVMSetVisibility(new, LLVMGetVisibility(old));
    LLVMSetAlignment(new, LLVMGetAlignment(old));
    LLVMSetGlobalConstant(new, LLVMIsGlobalConstant(old));
    LLVMSetExternallyInitialized(new, LLVMIsExternallyInitialized(old));
    const char *name = ir_copy_name(worker->arena, old);
    LLVMReplaceAllUsesWith(old, new);
    LLVMDeleteGlobal(old);
    ir_rename(new, name);
}

void wide_reals_retype_variables(Worker *worker) {
    for (LLVMValueRef next, global = LLVMGetFirstGlobal(worker->module); global; global = next) {
        next = LLVMGetNextGlobal(global);
        if (LLVMGetInitializer(global) && wide_kind(LLVMGlobalGetValueType(global)))
            retype(worker, global);
    }
}
