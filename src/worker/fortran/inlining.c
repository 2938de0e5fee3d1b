// LLVM inlines without regard to the caller's size, and its time and that of ptxas grow much faster
// than a function does. With the runtime and libdevice in view, a procedure that is a long list of
// intrinsics would take minutes. So one with very many calls keeps them, and stays a call itself.
#include "worker/fortran/program.h"

#include <string.h>

enum {
    MOST_CALLS_INLINED = 150,
};

static Values optional_calls(Arena *arena, LLVMValueRef function) {
    Values calls = {0};
    each_instruction (instruction, function) {
        LLVMValueRef callee = ir_direct_callee(instruction);
        if (callee && !LLVMIsDeclaration(callee) && !ir_has_attribute(callee, "alwaysinline"))
            vec_push(arena, &calls, instruction);
    }
    return calls;
}

void inlining_limit(Program *program) {
    Worker *worker = program->worker;
    LLVMAttributeRef never = LLVMCreateEnumAttribute(
        worker->context, LLVMGetEnumAttributeKindForName("noinline", strlen("noinline")), 0);
    each_function (function, worker->module) {
        SCOPED_ARENA(arena);
        Values calls = optional_calls(&arena, function);
        if (calls.count <= MOST_CALLS_INLINED ||
            !*ir_string_attribute(&arena, function, FROM_LAUNCHER_ATTRIBUTE))
            continue;
        vec_each (call, &calls)
            LLVMAddCallSiteAttribute(*call, (LLVMAttributeIndex)LLVMAttributeFunctionIndex, never);
        if (!ir_has_attribute(function, "alwaysinline"))
            ir_add_attribute(worker->context, function, "noinline");
    }
}
