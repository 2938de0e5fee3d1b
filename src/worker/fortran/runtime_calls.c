// Keeps the general case of the Fortran runtime out of kernels that only handle plain data.
//
// To assign or to destroy an object, the runtime may have to walk allocatable components and call
// finalisers. That takes about 4 KB of stack and 110 registers, which a kernel pays for whether it
// runs or not. So the GPU's runtime has a second copy of those entry points, for intrinsic types
// and for derived types with no such parts (src/devicelib/flang_rt/plain.cpp).
//
// flang gives a descriptor room for a type only if it is derived or polymorphic. Where the memory
// of an argument shows no such room, the call goes straight to the plain copy. Any other call tests
// the type first, which the optimiser folds wherever the type is known.
#include "worker/fortran/program.h"

#define IS_PLAIN_FUNCTION "__fatweld_is_plain"

enum {
    FIRST = 1,
    SECOND = 2,
    DESCRIPTOR_HEADER_FIELDS = 7,
    MOST_PARAMETERS = 8,
};

// A call is plain if one of the arguments that decide it is.
static const struct {
    const char *name;
    unsigned deciders;
} entry_points[] = {
    {"AllocatableAllocateSource", SECOND},
    {"AllocatableDeallocate", FIRST},
    {"AllocatableDeallocatePolymorphic", FIRST},
    {"Assign", FIRST | SECOND},
    {"AssignExplicitLengthCharacter", FIRST | SECOND},
    {"AssignTemporary", SECOND},
    {"Destroy", FIRST},
    {"DestroyWithoutFinalization", FIRST},
    {"Finalize", FIRST},
    {"MoveAlloc", FIRST},
    {"PointerAllocateSource", SECOND},
    {"PointerDeallocate", FIRST},
    {"PointerDeallocatePolymorphic", FIRST},
    {"PushArrayConstructorValue", SECOND},
    {"PushValue", SECOND},
};

// The type of the variable or the component that a pointer names, or null if it does not show.
static LLVMTypeRef pointee_type(LLVMValueRef pointer) {
    if (LLVMIsAAllocaInst(pointer))
        return LLVMGetAllocatedType(pointer);
    if (LLVMIsAGlobalVariable(pointer))
        return LLVMGlobalGetValueType(pointer);
    if (!LLVMIsAGetElementPtrInst(pointer) || ir_operand_count(pointer) != 3)
        return NULL;
    LLVMTypeRef parent = LLVMGetGEPSourceElementType(pointer);
    if (LLVMGetTypeKind(parent) != LLVMStructTypeKind)
        return NULL;
    return ir_element_type(parent, (unsigned)LLVMConstIntGetZExtValue(LLVMGetOperand(pointer, 2)));
}

// Such a descriptor ends with its header, or with its dimensions. A derived type's has two more
// fields, and a derived type itself, which may start with a descriptor, has a name.
static bool has_intrinsic_type(LLVMValueRef descriptor) {
    LLVMTypeRef type = pointee_type(descriptor);
    if (!type || LLVMGetTypeKind(type) != LLVMStructTypeKind || !LLVMIsLiteralStruct(type))
        return false;
    unsigned fields = LLVMCountStructElementTypes(type);
    return fields == DESCRIPTOR_HEADER_FIELDS || fields == DESCRIPTOR_HEADER_FIELDS + 1;
}

static void pass_on(Worker *worker, LLVMBasicBlockRef block, LLVMValueRef callee,
                    LLVMValueRef *arguments) {
    LLVMTypeRef type = LLVMGlobalGetValueType(callee);
    LLVMPositionBuilderAtEnd(worker->builder, block);
    LLVMValueRef result =
        LLVMBuildCall2(worker->builder, type, callee, arguments, LLVMCountParamTypes(type), "");
    inlining_forbid(worker, result); // or each place that has the test would get all of both
    bool is_void = LLVMGetTypeKind(LLVMGetReturnType(type)) == LLVMVoidTypeKind;
    LLVMBuildRet(worker->builder, is_void ? NULL : result);
}

static void define_test(Worker *worker, LLVMValueRef test, unsigned deciders, LLVMValueRef plain,
                        LLVMValueRef general) {
    LLVMValueRef arguments[MOST_PARAMETERS];
    LLVMGetParams(test, arguments);
    ir_start_inlined_function(worker->builder, test);
    LLVMBasicBlockRef next = LLVMGetInsertBlock(worker->builder);
    LLVMBasicBlockRef is_plain = LLVMAppendBasicBlockInContext(worker->context, test, "");
    for (unsigned i = 0; deciders >> i; i++) {
        if (!(deciders >> i & 1))
            continue;
        LLVMPositionBuilderAtEnd(worker->builder, next);
        next = LLVMAppendBasicBlockInContext(worker->context, test, "");
        LLVMValueRef answer = ir_call(worker->builder, worker->module, IS_PLAIN_FUNCTION,
                                      LLVMInt1TypeInContext(worker->context), &arguments[i], 1);
        LLVMBuildCondBr(worker->builder, answer, is_plain, next);
    }
    pass_on(worker, is_plain, plain, arguments);
    pass_on(worker, next, general, arguments);
}

static void choose(Worker *worker, LLVMValueRef general, const char *name, unsigned deciders) {
    LLVMTypeRef type = LLVMGlobalGetValueType(general);
    LLVMValueRef plain = LLVMAddFunction(
        worker->module, arena_printf(worker->arena, "__fatweld_plain_%s", name), type);
    LLVMValueRef test = LLVMAddFunction(worker->module, "__fatweld_plain_or_general", type);
    LLVMReplaceAllUsesWith(general, test);
    Values calls = {0};
    each_use (use, test)
        if (ir_direct_callee(LLVMGetUser(use)) == test)
            vec_push(worker->arena, &calls, LLVMGetUser(use));
    vec_each (call, &calls)
        for (unsigned i = 0; deciders >> i; i++)
            if (deciders >> i & 1 && has_intrinsic_type(LLVMGetOperand(*call, i)))
                LLVMSetOperand(*call, ir_operand_count(*call) - 1, plain);
    if (LLVMGetFirstUse(test))
        define_test(worker, test, deciders, plain, general);
    else
        LLVMDeleteFunction(test);
}

// Without our build of the runtime, the CPU device has the host's, which would call the host's copy
// of a finaliser or of a defined assignment.
static void guard(Worker *worker, const char *name, unsigned deciders) {
    Values calls = ir_calls_of(worker->arena, worker->module,
                               arena_printf(worker->arena, "_FortranA%s", name));
    vec_each (call, &calls) {
        LLVMValueRef object = LLVMGetOperand(*call, deciders == SECOND);
        ir_insert_before(worker->builder, *call);
        if (!has_intrinsic_type(object))
            ir_call(worker->builder, worker->module, "__fatweld_require_no_special_procedure",
                    LLVMVoidTypeInContext(worker->context), &object, 1);
    }
}

void runtime_calls_choose(Program *program) {
    Worker *worker = program->worker;
    if (!worker->is_for_gpu && !program->is_mixed &&
        !libraries_define(program, "_FortranAAssign") && program->has_special_procedures) {
        guard(worker, "AssignPolymorphic", FIRST);
        guard(worker, "AssignPolymorphic", SECOND);
        for (size_t i = 0; i < COUNT_OF(entry_points); i++)
            guard(worker, entry_points[i].name, entry_points[i].deciders);
    }
    if (!libraries_define(program, IS_PLAIN_FUNCTION))
        return;
    for (size_t i = 0; i < COUNT_OF(entry_points); i++) {
        const char *name = entry_points[i].name;
        LLVMValueRef general =
            LLVMGetNamedFunction(worker->module, arena_printf(worker->arena, "_FortranA%s", name));
        if (general && LLVMIsDeclaration(general) && LLVMGetFirstUse(general) &&
            LLVMCountParams(general) <= MOST_PARAMETERS)
            choose(worker, general, name, entry_points[i].deciders);
    }
}
