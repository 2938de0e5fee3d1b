// LLVM inlines without regard to the caller's size, and its time and that of ptxas grow much faster
// than a function does. With the runtime and libdevice in view, a procedure that is a long list of
// intrinsics would take minutes. So one with very many calls keeps them, and stays a call itself.
// The runtime's entry points are the largest, and only a procedure with few of them has them
// inlined.
#include "worker/fortran/program.h"

#include <string.h>

enum {
    MOST_CALLS_INLINED = 150,
    MOST_RUNTIME_CALLS_INLINED = 6,
};

void inlining_forbid(Worker *worker, LLVMValueRef call) {
    LLVMAddCallSiteAttribute(
        call, (LLVMAttributeIndex)LLVMAttributeFunctionIndex,
        LLVMCreateEnumAttribute(
            worker->context, LLVMGetEnumAttributeKindForName("noinline", strlen("noinline")), 0));
}

// The enquiries about types are small, and fold away.
static bool is_large_entry_point(LLVMValueRef callee) {
    static const char *const small[] = {
        "_FortranAClassIs",          "_FortranASameTypeAs",
        "_FortranAExtendsTypeOf",    "_FortranAAllocatableSetBounds",
        "_FortranAPointerSetBounds", "_FortranAIsContiguous"};
    const char *name = ir_name(callee);
    return (text_starts_with(name, "_FortranA") || text_starts_with(name, "__fatweld_plain_")) &&
           !text_is_one_of(name, small) && !text_starts_with(name, "_FortranAStop");
}

static void limit_function(Worker *worker, LLVMValueRef function) {
    SCOPED_ARENA(arena);
    Values calls = {0}, of_runtime = {0};
    each_instruction (instruction, function) {
        LLVMValueRef callee = ir_direct_callee(instruction);
        if (!callee || LLVMIsDeclaration(callee) || ir_has_attribute(callee, "alwaysinline"))
            continue;
        vec_push(&arena, &calls, instruction);
        if (is_large_entry_point(callee))
            vec_push(&arena, &of_runtime, instruction);
    }
    bool is_long = calls.count > MOST_CALLS_INLINED;
    if (is_long || of_runtime.count > MOST_RUNTIME_CALLS_INLINED)
        vec_each (call, is_long ? &calls : &of_runtime)
            inlining_forbid(worker, *call);
    if (is_long && !ir_has_attribute(function, "alwaysinline"))
        ir_add_attribute(worker->context, function, "noinline");
}

void inlining_limit(Program *program) {
    Worker *worker = program->worker;
    each_function (function, worker->module)
        if (*ir_string_attribute(worker->arena, function, FROM_LAUNCHER_ATTRIBUTE))
            limit_function(worker, function);
}
