// Parallel regions that do not fill their kernel, on a GPU.
//
// In a generic kernel, one thread of each team runs the serial code, and hands each parallel region
// to the others, which wait for work. flang leaves out two things that this needs, and so the
// region is skipped in silence. They are added here, as clang would write them:
//
// - Each region gets the function that the waiting threads are to call.
// - Variables of the serial code leave its thread's stack, which no other thread can read.
//
// LLVM also fits OpenMP's runtime to the regions that it finds, and it does not look into a loop's
// body. So a loop that starts threads gets devicelib/gpu/threads.c, where the call is in view.
#include "worker/fortran/places.h"
#include "worker/fortran/program.h"

#define PARALLEL "__kmpc_parallel_60"

enum {
    PARALLEL_CONDITION = 2,
    PARALLEL_THREADS = 3,
    PARALLEL_BODY = 5,
    PARALLEL_WRAPPER = 6,
    PARALLEL_ARGUMENT_COUNT = 8,
    LOOP_BODY = 1,
    // In bytes, of a block's 48 KiB of fast memory. The rest of a kernel's variables use the heap.
    MOST_IN_SHARED_MEMORY = 16 * 1024,
};

static bool calls(LLVMValueRef instruction, const char *prefix) {
    LLVMValueRef callee = ir_direct_callee(instruction);
    return callee && text_starts_with(ir_name(callee), prefix);
}

static bool is_kernel(LLVMValueRef global) {
    return LLVMIsAFunction(global) && LLVMGetFunctionCallConv(global) == LLVMPTXKernelCallConv;
}

static bool is_parallel(LLVMValueRef function) {
    return text_equal(ir_name(function), PARALLEL);
}

static bool is_barrier(LLVMValueRef function) {
    return text_equal(ir_name(function), "__kmpc_barrier");
}

static LLVMValueRef size_constant(const Worker *worker, uint64_t size) {
    return LLVMConstInt(LLVMInt64TypeInContext(worker->context), size, false);
}

static void add_wrapper(Worker *worker, LLVMValueRef call) {
    LLVMBuilderRef builder = worker->builder;
    LLVMValueRef body = LLVMGetOperand(call, PARALLEL_BODY);
    LLVMTypeRef pointer = ir_pointer_type(worker->context),
                none = LLVMVoidTypeInContext(worker->context),
                level_and_thread[] = {LLVMInt16TypeInContext(worker->context),
                                      LLVMInt32TypeInContext(worker->context)};
    LLVMValueRef wrapper =
        LLVMAddFunction(worker->module, arena_printf(worker->arena, "%s.wrapper", ir_name(body)),
                        LLVMFunctionType(none, level_and_thread, 2, false));
    ir_start_function(builder, wrapper);
    Values arguments = {0};
    LLVMValueRef numbers[] = {LLVMGetParam(wrapper, 1), LLVMConstNull(level_and_thread[1])};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        vec_push(worker->arena, &arguments, LLVMBuildAlloca(builder, level_and_thread[1], ""));
        LLVMBuildStore(builder, numbers[i], *vec_last(&arguments));
    }
    LLVMValueRef list = LLVMBuildAlloca(builder, pointer, "");
    ir_call(builder, worker->module, "__kmpc_get_shared_variables", none, &list, 1);
    list = LLVMBuildLoad2(builder, pointer, list, "");
    uint64_t count = LLVMConstIntGetZExtValue(LLVMGetOperand(call, PARALLEL_ARGUMENT_COUNT));
    for (uint64_t i = 0; i < count; i++)
        vec_push(worker->arena, &arguments,
                 LLVMBuildLoad2(builder, pointer, ir_offset(builder, list, i * POINTER_SIZE), ""));
    LLVMBuildCall2(builder, LLVMGlobalGetValueType(body), body, arguments.items,
                   (unsigned)arguments.count, "");
    LLVMBuildRetVoid(builder);
    LLVMSetOperand(call, PARALLEL_WRAPPER, wrapper);
}

// The runtime copies the list of a region's arguments for the other threads.
static bool may_be_shared(LLVMValueRef address) {
    each_use (use, address) {
        LLVMValueRef user = LLVMGetUser(use);
        if (LLVMIsAGetElementPtrInst(user) ? may_be_shared(user)
            : LLVMIsAStoreInst(user) ? LLVMGetOperand(user, 0) == address
                                     : !LLVMIsALoadInst(user) && !calls(user, "llvm.mem") &&
                                           !calls(user, "llvm.lifetime") && !calls(user, PARALLEL))
            return true;
    }
    return false;
}

typedef struct {
    Worker *worker;
    LLVMValueRef start; // the first instruction that only the serial thread runs
    Values ends;
    uint64_t *shared_bytes;
} Frame;

// Until OpenMP's runtime has told them apart, all threads run a kernel. Nothing of the user's may
// stay in that part.
static LLVMValueRef start_of_serial_code(Worker *worker, LLVMValueRef function) {
    LLVMValueRef first = ir_first_instruction(function), init = first;
    while (init && !calls(init, "__kmpc_target_init"))
        init = ir_next_instruction(init);
    if (!init)
        return first;
    LLVMValueRef choice = LLVMGetBasicBlockTerminator(LLVMGetInstructionParent(init));
    LLVMValueRef start = LLVMGetFirstInstruction(LLVMGetSuccessor(choice, 0));
    for (LLVMValueRef earlier = LLVMGetPreviousInstruction(init), moved; (moved = earlier);) {
        earlier = LLVMGetPreviousInstruction(moved);
        if (LLVMIsAAllocaInst(moved))
            continue;
        LLVMInstructionRemoveFromParent(moved);
        ir_insert_before(worker->builder, start);
        LLVMInsertIntoBuilder(worker->builder, moved);
        start = moved;
    }
    return start;
}

// Each goes in front of the last, since the runtime's memory is a stack.
static void free_at_ends(Frame *frame, const char *name, LLVMValueRef *arguments, unsigned count,
                         bool is_in_slot) {
    Worker *worker = frame->worker;
    vec_each (end, &frame->ends) {
        ir_insert_before(worker->builder, *end);
        LLVMValueRef held = is_in_slot
                                ? LLVMBuildLoad2(worker->builder, ir_pointer_type(worker->context),
                                                 arguments[0], "")
                                : NULL;
        LLVMValueRef call =
            ir_call(worker->builder, worker->module, name, LLVMVoidTypeInContext(worker->context),
                    held ? &held : arguments, count);
        *end = held ? held : call;
    }
}

// It may be made again and again, in a loop, so a slot keeps the last.
static LLVMValueRef move_to_heap(Frame *frame, LLVMValueRef variable, uint64_t element_size) {
    Worker *worker = frame->worker;
    LLVMBuilderRef builder = worker->builder;
    LLVMTypeRef pointer = ir_pointer_type(worker->context);
    ir_insert_before(builder, ir_first_instruction(ir_function_of(variable)));
    LLVMValueRef slot = LLVMBuildAlloca(builder, pointer, "");
    LLVMBuildStore(builder, LLVMConstNull(pointer), slot);
    LLVMValueRef count = LLVMGetOperand(variable, 0);
    ir_insert_before(builder, LLVMIsAConstantInt(count) ? frame->start : variable);
    LLVMValueRef last = LLVMBuildLoad2(builder, pointer, slot, "");
    ir_call(builder, worker->module, "free", LLVMVoidTypeInContext(worker->context), &last, 1);
    LLVMValueRef size = LLVMBuildMul(
        builder,
        LLVMBuildZExtOrBitCast(builder, count, LLVMInt64TypeInContext(worker->context), ""),
        size_constant(worker, element_size), "");
    LLVMValueRef memory = call_with_place(worker, "__fatweld_allocate", pointer, &size, 1,
                                          place_of(worker, variable));
    LLVMBuildStore(builder, memory, slot);
    free_at_ends(frame, "free", &slot, 1, true);
    return memory;
}

static LLVMValueRef move_off_stack(Frame *frame, LLVMValueRef variable) {
    Worker *worker = frame->worker;
    LLVMValueRef count = LLVMIsAConstantInt(LLVMGetOperand(variable, 0));
    uint64_t element_size = ir_size_of(worker->module, LLVMGetAllocatedType(variable)),
             size = count ? element_size * LLVMConstIntGetZExtValue(count) : 0;
    if (!count || *frame->shared_bytes + size > MOST_IN_SHARED_MEMORY)
        return move_to_heap(frame, variable, element_size);
    *frame->shared_bytes += size;
    LLVMValueRef memory_and_size[] = {NULL, size_constant(worker, size)};
    ir_insert_before(worker->builder, frame->start);
    memory_and_size[0] = ir_call(worker->builder, worker->module, "__kmpc_alloc_shared",
                                 ir_pointer_type(worker->context), &memory_and_size[1], 1);
    LLVMSetInstrParamAlignment(memory_and_size[0], LLVMAttributeReturnIndex, 16);
    free_at_ends(frame, "__kmpc_free_shared", memory_and_size, 2, false);
    return memory_and_size[0];
}

static void share_variables(Worker *worker, LLVMValueRef function, uint64_t *shared_bytes) {
    Frame frame = {worker, .shared_bytes = shared_bytes};
    Values variables = {0}, lifetimes = {0}, moved = {0};
    each_instruction (instruction, function) {
        if (LLVMIsAAllocaInst(instruction) && may_be_shared(instruction))
            vec_push(worker->arena, &variables, instruction);
        if (calls(instruction, "llvm.lifetime"))
            vec_push(worker->arena, &lifetimes, instruction);
        if (is_kernel(function) ? calls(instruction, "__kmpc_target_deinit")
                                : LLVMIsAReturnInst(instruction) != NULL)
            vec_push(worker->arena, &frame.ends, instruction);
    }
    vec_each (call, &lifetimes)
        LLVMInstructionEraseFromParent(*call);
    frame.start = start_of_serial_code(worker, function);
    vec_each (variable, &variables)
        vec_push(worker->arena, &moved, move_off_stack(&frame, *variable));
    for (size_t i = 0; i < variables.count; i++)
        ir_replace(variables.items[i], moved.items[i]);
}

typedef struct {
    Worker *worker;
    Arena *arena;
    Map starters; // the functions that lead to a parallel region
    Map waiters;  // and those that lead to a barrier
    Map seen[2];  // by whether the serial thread runs it
    uint64_t shared_bytes;
} Walk;

static void walk_generic_code(Walk *walk, LLVMValueRef function, bool is_serial) {
    if (!map_get_pointer(&walk->starters, function) || LLVMIsDeclaration(function) ||
        map_get_pointer(&walk->seen[is_serial], function))
        return;
    map_put_pointer(walk->arena, &walk->seen[is_serial], function, function);
    if (is_serial)
        share_variables(walk->worker, function, &walk->shared_bytes);
    each_instruction (instruction, function) {
        bool is_region = calls(instruction, PARALLEL);
        if (is_region && LLVMIsNull(LLVMGetOperand(instruction, PARALLEL_WRAPPER)))
            add_wrapper(walk->worker, instruction);
        for (unsigned i = 0; i < ir_operand_count(instruction); i++)
            walk_generic_code(walk, LLVMGetOperand(instruction, i), is_serial && !is_region);
    }
}

static bool starts_threads(const Walk *walk, LLVMValueRef call, unsigned operand) {
    return map_get_pointer(&walk->starters, LLVMGetOperand(call, operand)) != NULL;
}

static void call_ours(const Program *program, LLVMValueRef call) {
    Worker *worker = program->worker;
    const char *name = arena_printf(worker->arena, "__fatweld_nesting_%s",
                                    text_after(ir_name(ir_direct_callee(call)), "__kmpc_"));
    if (libraries_define(program, name))
        ir_redirect(call, name);
}

// Where every thread runs the whole kernel, each would run all of a region whose IF is false. It
// becomes a region of one thread. Returns whether it may have fewer threads than the block.
static bool count_threads(const Walk *walk, LLVMValueRef region) {
    Worker *worker = walk->worker;
    LLVMValueRef condition = LLVMGetOperand(region, PARALLEL_CONDITION),
                 count = LLVMGetOperand(region, PARALLEL_THREADS),
                 one = LLVMConstInt(LLVMTypeOf(condition), 1, false);
    if (condition == one && count == LLVMConstAllOnes(LLVMTypeOf(count)))
        return false;
    ir_insert_before(worker->builder, region);
    count = LLVMBuildIntCast2(worker->builder, count, LLVMTypeOf(one), true, "");
    if (map_get_pointer(&walk->waiters, LLVMGetOperand(region, PARALLEL_BODY)))
        count = ir_call(worker->builder, worker->module, "__fatweld_whole_warps", LLVMTypeOf(count),
                        &count, 1);
    LLVMSetOperand(region, PARALLEL_THREADS,
                   LLVMBuildSelect(worker->builder, LLVMBuildIsNull(worker->builder, condition, ""),
                                   one, count, ""));
    LLVMSetOperand(region, PARALLEL_CONDITION, one);
    return true;
}

static void mend_regions(const Program *program, const Walk *walk) {
    Values barriers = {0};
    bool has_small_regions = false;
    vec_each (function, &program->reached)
        if (LLVMIsAFunction(*function))
            each_instruction (call, *function) {
                if (!calls(call, "__kmpc_"))
                    continue;
                const char *name = ir_name(ir_direct_callee(call));
                if (text_equal(name, PARALLEL))
                    has_small_regions |=
                        count_threads(walk, call) || starts_threads(walk, call, PARALLEL_BODY);
                if (is_barrier(ir_direct_callee(call)))
                    vec_push(walk->arena, &barriers, call);
                else if (strstr(name, "_static_loop_") && starts_threads(walk, call, LOOP_BODY))
                    call_ours(program, call);
            }
    if (has_small_regions)
        vec_each (barrier, &barriers)
            call_ours(program, *barrier);
}

void threads_apply(Program *program) {
    Worker *worker = program->worker;
    if (!worker->is_for_gpu)
        return;
    SCOPED_ARENA(arena);
    Walk walk = {worker, &arena, .starters = functions_leading_to(&arena, worker, is_parallel),
                 .waiters = functions_leading_to(&arena, worker, is_barrier)};
    vec_each (global, &program->reached) {
        walk.shared_bytes = 0;
        if (is_kernel(*global) && !is_spmd_kernel(worker, *global))
            walk_generic_code(&walk, *global, true);
    }
    mend_regions(program, &walk);
}
