// An exclusive allocation of tensor memory must be the only one, and be freed as exclusive.
//
// This follows, along every path and through calls, the set of states that a thread may be in.
// It cannot tell that two branches test the same thing, as they do round an alloc and its dealloc
// in one warp. So a breach on every path is an error, and a breach on some is a warning.
#include "base/map.h"
#include "device/worker/tensor_memory.h"

// Bit N means N plain allocations; the highest stands for that many or more.
typedef uint32_t States;

enum {
    NOTHING_LIVE = 1,
    MOST_PLAIN = 1 << 16,
    ANY_PLAIN = 2 * MOST_PLAIN - 2,
    EXCLUSIVE_LIVE = 2 * MOST_PLAIN,
    MAX_CALL_DEPTH = 8,
};

typedef struct {
    Arena *arena;
    Values functions;  // those that lead to an alloc or a dealloc
    Map states_before; // each of those calls
} Flow;

static States after(TensorCall call, States states) {
    States plain = states & (ANY_PLAIN | NOTHING_LIVE);
    if (call.is_alloc && call.is_exclusive)
        return EXCLUSIVE_LIVE;
    if (call.is_alloc)
        return ((plain << 1) & ANY_PLAIN) | (plain & MOST_PLAIN) |
               (states & EXCLUSIVE_LIVE ? 2 : 0);
    return plain >> 1 | (states & (EXCLUSIVE_LIVE | NOTHING_LIVE) ? NOTHING_LIVE : 0);
}

// Returns whether the set has grown.
static bool merge(Arena *arena, Map *map, const void *key, States states) {
    States *known = map_get_pointer(map, key);
    if (!known) {
        known = arena_new(arena, States);
        map_put_pointer(arena, map, key, known);
    }
    bool grows = (states & ~*known) != 0;
    *known |= states;
    return grows;
}

static States run_function(Flow *flow, LLVMValueRef function, States states, int depth);

static States run_block(Flow *flow, LLVMBasicBlockRef block, States states, int depth) {
    for (LLVMValueRef step = LLVMGetFirstInstruction(block); step && states;
         step = LLVMGetNextInstruction(step)) {
        TensorCall call;
        if (tensor_call_read(step, &call)) {
            merge(flow->arena, &flow->states_before, step, states);
            states = after(call, states);
        } else if (depth < MAX_CALL_DEPTH &&
                   values_contain(&flow->functions, ir_direct_callee(step))) {
            states = run_function(flow, ir_direct_callee(step), states, depth + 1);
        }
    }
    return states;
}

static States run_function(Flow *flow, LLVMValueRef function, States states, int depth) {
    SCOPED_ARENA(arena);
    Map states_at = {0};
    VEC(LLVMBasicBlockRef) pending = {0};
    States at_return = 0;
    merge(&arena, &states_at, LLVMGetFirstBasicBlock(function), states);
    vec_push(&arena, &pending, LLVMGetFirstBasicBlock(function));
    for (size_t i = 0; i < pending.count; i++) {
        LLVMValueRef last = LLVMGetBasicBlockTerminator(pending.items[i]);
        States out = run_block(flow, pending.items[i],
                               *(States *)map_get_pointer(&states_at, pending.items[i]), depth);
        at_return |= LLVMIsAReturnInst(last) ? out : 0;
        for (unsigned next = 0; next < LLVMGetNumSuccessors(last); next++)
            if (merge(&arena, &states_at, LLVMGetSuccessor(last, next), out))
                vec_push(&arena, &pending, LLVMGetSuccessor(last, next));
    }
    return at_return;
}

static bool check(Worker *worker, LLVMValueRef instruction, TensorCall call, States states) {
    // With nothing live, a dealloc may belong to an alloc in a caller that is not here.
    States relevant = call.is_alloc ? states : states & ~(States)NOTHING_LIVE;
    States wrong = !call.is_exclusive ? EXCLUSIVE_LIVE
                   : call.is_alloc    ? ANY_PLAIN | EXCLUSIVE_LIVE
                                      : ANY_PLAIN;
    if (!(relevant & wrong))
        return true;
    const char *rule = call.is_alloc ? "no other allocation may be live beside an exclusive one"
                                     : "exclusive must match between alloc and dealloc";
    const char *function = ir_name(ir_function_of(instruction));
    if (!(relevant & ~wrong))
        return fail(worker->diag, "tcgen05 in %s breaks a rule: %s", function, rule);
    warn(worker->diag, "%s: tcgen05 in %s may break a rule on some path: %s", worker->name,
         function, rule);
    return true;
}

static void add_function(Flow *flow, LLVMValueRef function) {
    if (!values_contain(&flow->functions, function))
        vec_push(flow->arena, &flow->functions, function);
}

bool tensor_lifetimes_check(Worker *worker) {
    Flow flow = {.arena = worker->arena};
    Values calls = {0}, roots = {0};
    TensorCall call;
    each_function (function, worker->module)
        each_instruction (instruction, function)
            if (tensor_call_read(instruction, &call)) {
                vec_push(flow.arena, &calls, instruction);
                add_function(&flow, function);
            }
    for (size_t i = 0; i < flow.functions.count; i++) {
        LLVMValueRef function = flow.functions.items[i];
        bool is_called = false;
        each_use (use, function)
            if (ir_direct_callee(LLVMGetUser(use)) == function) {
                is_called = true;
                add_function(&flow, ir_function_of(LLVMGetUser(use)));
            }
        if (!is_called)
            vec_push(flow.arena, &roots, function);
    }
    vec_each (root, &roots)
        run_function(&flow, *root, NOTHING_LIVE, 0);
    vec_each (instruction, &calls) {
        const States *states = map_get_pointer(&flow.states_before, *instruction);
        if (states && tensor_call_read(*instruction, &call) &&
            !check(worker, *instruction, call, *states))
            return false;
    }
    return true;
}
