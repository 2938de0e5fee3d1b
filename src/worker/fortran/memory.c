// Makes a program's use of the heap and the stack safe, with devicelib/memory.c.
//
// flang never checks the result of malloc, so each call becomes one that does. It puts a variable
// whose size is known only in the run on the stack, which on a GPU is only as large as the cubin
// states. Such a variable goes to a reserve of fixed size in the procedure's frame, or to the heap
// if that is full. The procedure keeps the address of its last one in a local, `top`, which takes
// the place of the stack pointer: saving and restoring the stack, and returning, work on that.
#include "worker/fortran/places.h"
#include "worker/fortran/program.h"

enum {
    // In bytes. The first is all the stack that CUDA gives a thread by default.
    RESERVE = 1024,
    RESERVE_IN_RECURSION = 256,
    // A GPU sets aside the whole stack for every thread that it could hold.
    LARGEST_ON_GPU_STACK = 64 * 1024,
    LEAST_ALIGNMENT = 16,

    // LLVM's encodings of allockind("alloc,uninitialized") and of allocsize(0).
    ALLOCATES_UNINITIALISED = 1 | 8,
};
#define SIZE_IS_FIRST_ARGUMENT UINT64_C(0xffffffff)

static LLVMValueRef size_constant(const Worker *worker, uint64_t size) {
    return LLVMConstInt(LLVMInt64TypeInContext(worker->context), size, false);
}

// With these, LLVM removes an allocation wherever it would remove a malloc.
static void annotate_as_malloc(Worker *worker, LLVMValueRef call) {
    static const char key[] = "alloc-family", family[] = "malloc";
    ir_annotate_call(call, "allockind", ALLOCATES_UNINITIALISED);
    ir_annotate_call(call, "allocsize", SIZE_IS_FIRST_ARGUMENT);
    LLVMAddCallSiteAttribute(
        call, (LLVMAttributeIndex)LLVMAttributeFunctionIndex,
        LLVMCreateStringAttribute(worker->context, key, sizeof key - 1, family, sizeof family - 1));
}

void memory_check_allocations(Worker *worker) {
    LLVMTypeRef pointer = ir_pointer_type(worker->context);
    Values calls = ir_calls_of(worker->arena, worker->module, "malloc");
    vec_each (old, &calls) {
        if (LLVMGetNumArgOperands(*old) != 1 || LLVMTypeOf(*old) != pointer ||
            !*ir_string_attribute(worker->arena, ir_function_of(*old), FROM_LAUNCHER_ATTRIBUTE))
            continue;
        ir_insert_before(worker->builder, *old);
        LLVMValueRef size = LLVMBuildZExtOrBitCast(worker->builder, LLVMGetOperand(*old, 0),
                                                   LLVMInt64TypeInContext(worker->context), "");
        LLVMValueRef call = call_with_place(worker, "__fatweld_allocate", pointer, &size, 1,
                                            place_of(worker, *old));
        annotate_as_malloc(worker, call);
        ir_replace(*old, call);
    }
}

static bool calls_intrinsic(LLVMValueRef instruction, const char *prefix) {
    LLVMValueRef callee = ir_direct_callee(instruction);
    return callee && text_starts_with(ir_name(callee), prefix);
}

static uint64_t element_size(const Worker *worker, LLVMValueRef variable) {
    return LLVMABISizeOfType(LLVMGetModuleDataLayout(worker->module),
                             LLVMGetAllocatedType(variable));
}

static bool fits_frame(const Worker *worker, LLVMValueRef variable) {
    LLVMValueRef count = LLVMGetOperand(variable, 0);
    return LLVMIsAConstantInt(count) &&
           (!worker->is_for_gpu ||
            element_size(worker, variable) * LLVMConstIntGetZExtValue(count) <=
                LARGEST_ON_GPU_STACK);
}

// Outside the first block, a variable of constant size is not counted in the frame either.
static void gather_in_frame(Worker *worker, LLVMValueRef function) {
    for (LLVMValueRef next, instruction = ir_first_instruction(function); instruction;
         instruction = next) {
        next = ir_next_instruction(instruction);
        if (!LLVMIsAAllocaInst(instruction) || !fits_frame(worker, instruction) ||
            LLVMGetInstructionParent(instruction) == LLVMGetEntryBasicBlock(function))
            continue;
        LLVMInstructionRemoveFromParent(instruction);
        ir_insert_before(worker->builder, ir_first_instruction(function));
        LLVMInsertIntoBuilder(worker->builder, instruction);
    }
}

void memory_gather_frames(Worker *worker) {
    each_function (function, worker->module)
        gather_in_frame(worker, function);
}

typedef struct {
    Worker *worker;
    LLVMValueRef top, reserve, reserve_size;
} Frame;

static Frame make_frame(Worker *worker, LLVMValueRef function, unsigned reserve_size) {
    LLVMTypeRef bytes = LLVMArrayType2(LLVMInt8TypeInContext(worker->context), reserve_size);
    ir_insert_before(worker->builder, ir_first_instruction(function));
    Frame frame = {worker, .reserve_size = size_constant(worker, reserve_size)};
    frame.top = LLVMBuildAlloca(worker->builder, ir_pointer_type(worker->context), "");
    frame.reserve = LLVMBuildAlloca(worker->builder, bytes, "");
    LLVMSetAlignment(frame.reserve, LEAST_ALIGNMENT);
    LLVMBuildStore(worker->builder, LLVMConstNull(ir_pointer_type(worker->context)), frame.top);
    return frame;
}

static LLVMValueRef load_top(const Frame *frame) {
    return LLVMBuildLoad2(frame->worker->builder, LLVMTypeOf(frame->top), frame->top, "");
}

static void push(const Frame *frame, LLVMValueRef variable) {
    Worker *worker = frame->worker;
    for (LLVMUseRef use = LLVMGetFirstUse(variable), next; use; use = next) {
        next = LLVMGetNextUse(use);
        if (calls_intrinsic(LLVMGetUser(use), "llvm.lifetime."))
            LLVMInstructionEraseFromParent(LLVMGetUser(use));
    }
    Place place = place_of(worker, variable);
    ir_insert_before(worker->builder, variable);
    LLVMValueRef count = LLVMBuildZExtOrBitCast(worker->builder, LLVMGetOperand(variable, 0),
                                                LLVMInt64TypeInContext(worker->context), "");
    LLVMValueRef size = LLVMBuildMul(worker->builder, count,
                                     size_constant(worker, element_size(worker, variable)), "");
    unsigned alignment = LLVMGetAlignment(variable);
    LLVMValueRef arguments[] = {
        load_top(frame), frame->reserve, frame->reserve_size, size,
        size_constant(worker, alignment > LEAST_ALIGNMENT ? alignment : LEAST_ALIGNMENT)};
    LLVMValueRef address =
        call_with_place(worker, "__fatweld_push_automatic", ir_pointer_type(worker->context),
                        arguments, COUNT_OF(arguments), place);
    LLVMBuildStore(worker->builder, address, frame->top);
    ir_replace(variable, address);
}

static void pop(const Frame *frame, LLVMValueRef before, LLVMValueRef kept) {
    Worker *worker = frame->worker;
    ir_insert_before(worker->builder, before);
    ir_call(worker->builder, worker->module, "__fatweld_pop_automatics",
            LLVMVoidTypeInContext(worker->context), (LLVMValueRef[]){load_top(frame), kept}, 2);
    LLVMBuildStore(worker->builder, kept, frame->top);
}

static void rewrite(const Frame *frame, LLVMValueRef instruction) {
    Worker *worker = frame->worker;
    if (LLVMIsAAllocaInst(instruction)) {
        push(frame, instruction);
    } else if (calls_intrinsic(instruction, "llvm.stacksave")) {
        ir_insert_before(worker->builder, instruction);
        ir_replace(instruction, load_top(frame));
    } else if (calls_intrinsic(instruction, "llvm.stackrestore")) {
        pop(frame, instruction, LLVMGetOperand(instruction, 0));
        LLVMInstructionEraseFromParent(instruction);
    } else if (LLVMIsAReturnInst(instruction)) {
        pop(frame, instruction, LLVMConstNull(ir_pointer_type(worker->context)));
    }
}

static void move_automatics(Worker *worker, LLVMValueRef function, unsigned reserve_size) {
    SCOPED_ARENA(arena);
    Values to_rewrite = {0};
    bool has_automatic = false;
    each_instruction (instruction, function) {
        bool is_automatic = LLVMIsAAllocaInst(instruction) && !fits_frame(worker, instruction);
        if (is_automatic || LLVMIsAReturnInst(instruction) ||
            calls_intrinsic(instruction, "llvm.stack"))
            vec_push(&arena, &to_rewrite, instruction);
        has_automatic |= is_automatic;
    }
    if (!has_automatic)
        return;
    gather_in_frame(worker, function);
    Frame frame = make_frame(worker, function, reserve_size);
    vec_each (instruction, &to_rewrite)
        rewrite(&frame, *instruction);
}

void memory_move_automatics(Program *program) {
    Values recursive = recursion_find(program->worker, &program->reached);
    vec_each (global, &program->reached)
        if (LLVMIsAFunction(*global))
            move_automatics(program->worker, *global,
                            values_contain(&recursive, *global) ? RESERVE_IN_RECURSION : RESERVE);
}
