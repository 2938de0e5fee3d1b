// flang 23 takes a block of a team's memory once, at the start of a function, for a parallel
// region's arguments. It gives the block back after that region, even if the region is in a loop,
// and so again at each iteration. Every block from a function's start is given back at its end
// instead.
#include "worker/fortran/program.h"

#define TAKE "__kmpc_alloc_shared"
#define GIVE_BACK "__kmpc_free_shared"

static bool calls(LLVMValueRef value, const char *name) {
    LLVMValueRef callee = LLVMIsAInstruction(value) ? ir_direct_callee(value) : NULL;
    return callee && text_equal(ir_name(callee), name);
}

// From the code that runs exactly once. In a kernel, that goes on where the main thread does.
static Values blocks_taken_at_start(Arena *arena, LLVMValueRef function) {
    Values blocks = {0};
    bool may_branch = false;
    for (LLVMValueRef at = ir_first_instruction(function); at;) {
        may_branch |= calls(at, "__kmpc_target_init");
        if (calls(at, TAKE))
            vec_push(arena, &blocks, at);
        if (!LLVMIsATerminatorInst(at)) {
            at = LLVMGetNextInstruction(at);
            continue;
        }
        if (LLVMGetNumSuccessors(at) != 1U + may_branch)
            break;
        LLVMBasicBlockRef next = LLVMGetSuccessor(at, 0);
        may_branch = false;
        at = LLVMGetNextUse(LLVMGetFirstUse(LLVMBasicBlockAsValue(next)))
                 ? NULL
                 : LLVMGetFirstInstruction(next);
    }
    return blocks;
}

// The body of a loop is a function of its own, which gets the block through memory.
static void mend_function(Worker *worker, LLVMValueRef function) {
    SCOPED_ARENA(arena);
    Values blocks = blocks_taken_at_start(&arena, function), misplaced = {0}, ends = {0};
    bool is_kernel = ir_is_kernel(function) && !ir_is_local(function);
    each_instruction (instruction, function) {
        LLVMValueRef given = calls(instruction, GIVE_BACK) ? LLVMGetOperand(instruction, 0) : NULL;
        if (given && (values_contain(&blocks, given) || !calls(given, TAKE)))
            vec_push(&arena, &misplaced, instruction);
        if (is_kernel ? calls(instruction, "__kmpc_target_deinit")
                      : LLVMIsAReturnInst(instruction) != NULL)
            vec_push(&arena, &ends, instruction);
    }
    vec_each (call, &misplaced)
        LLVMInstructionEraseFromParent(*call);
    vec_each (end, &ends)
        for (size_t i = blocks.count; i-- > 0;) { // that memory is a stack
            ir_insert_before(worker->builder, *end);
            ir_call(worker->builder, worker->module, GIVE_BACK,
                    LLVMVoidTypeInContext(worker->context),
                    (LLVMValueRef[]){blocks.items[i], LLVMGetOperand(blocks.items[i], 0)}, 2);
        }
}

void shared_memory_mend(Worker *worker) {
    if (LLVMGetNamedFunction(worker->module, GIVE_BACK))
        each_function (function, worker->module)
            if (*ir_string_attribute(worker->arena, function, FROM_LAUNCHER_ATTRIBUTE))
                mend_function(worker, function);
}
