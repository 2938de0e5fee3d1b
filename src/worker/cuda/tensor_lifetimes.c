// The PTX manual's rules for which allocations of tensor memory may follow each other.
//
// This follows, along every path and through calls, the set of states that a thread may be in.
// It cannot tell that two branches test the same thing, as they do round an alloc and its dealloc
// in one warp. So a breach on every path is an error, and a breach on some is a warning.
#include "base/map.h"
#include "worker/cuda/tensor_memory.h"

enum {
    NOTHING_LIVE = 1,
    MOST_PLAIN = 1 << 16,
    ANY_PLAIN = 2 * MOST_PLAIN - 2,
    EXCLUSIVE_LIVE = 2 * MOST_PLAIN,
    UNKNOWN_SIZE = 1,
    MAX_CALL_DEPTH = 8,
};

// Each field is a set of what may be so. Code that cannot be reached has {0}.
typedef struct {
    uint32_t live; // bit N means N plain allocations; MOST_PLAIN stands for that many or more
    uint32_t live_sizes, earlier_sizes; // bit N means N steps of columns
    bool has_permit;
} States;

typedef struct {
    Arena *arena;
    Values functions;  // those that lead to a tensor call
    Map states_before; // each of those calls
} Flow;

static uint32_t size_bit(TensorCall call) {
    return 1U << (call.columns / TENSOR_COLUMN_STEP);
}

static States after(TensorCall call, States states) {
    uint32_t live = states.live, plain = live & (ANY_PLAIN | NOTHING_LIVE);
    if (call.operation == TENSOR_RELINQUISH) {
        states.has_permit = false;
    } else if (call.operation == TENSOR_DEALLOC) {
        states.live = plain >> 1 | (live & (EXCLUSIVE_LIVE | NOTHING_LIVE) ? NOTHING_LIVE : 0);
        states.live_sizes = states.live == NOTHING_LIVE ? 0 : states.live_sizes;
    } else {
        states.live = call.is_exclusive ? EXCLUSIVE_LIVE
                                        : ((plain << 1) & ANY_PLAIN) | (plain & MOST_PLAIN) |
                                              (live & EXCLUSIVE_LIVE ? 2 : 0);
        states.live_sizes = size_bit(call) | (call.is_exclusive ? 0 : states.live_sizes);
        states.earlier_sizes |= size_bit(call);
    }
    return states;
}

// Adds more states to those known, and returns whether any was new.
static bool unite(States *known, States more) {
    States old = *known;
    *known = (States){old.live | more.live, old.live_sizes | more.live_sizes,
                      old.earlier_sizes | more.earlier_sizes, old.has_permit || more.has_permit};
    return known->live != old.live || known->live_sizes != old.live_sizes ||
           known->earlier_sizes != old.earlier_sizes || known->has_permit != old.has_permit;
}

static bool merge(Arena *arena, Map *map, const void *key, States states) {
    States *known = map_get_pointer(map, key);
    if (!known) {
        known = arena_new(arena, States);
        map_put_pointer(arena, map, key, known);
    }
    return unite(known, states);
}

static States run_function(Flow *flow, LLVMValueRef function, States states, int depth);

static States run_block(Flow *flow, LLVMBasicBlockRef block, States states, int depth) {
    for (LLVMValueRef step = LLVMGetFirstInstruction(block); step && states.live;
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
    States at_return = {0};
    merge(&arena, &states_at, LLVMGetFirstBasicBlock(function), states);
    vec_push(&arena, &pending, LLVMGetFirstBasicBlock(function));
    for (size_t i = 0; i < pending.count; i++) {
        LLVMValueRef last = LLVMGetBasicBlockTerminator(pending.items[i]);
        States out = run_block(flow, pending.items[i],
                               *(States *)map_get_pointer(&states_at, pending.items[i]), depth);
        if (LLVMIsAReturnInst(last))
            unite(&at_return, out);
        for (unsigned next = 0; next < LLVMGetNumSuccessors(last); next++)
            if (merge(&arena, &states_at, LLVMGetSuccessor(last, next), out))
                vec_push(&arena, &pending, LLVMGetSuccessor(last, next));
    }
    return at_return;
}

static bool breaks_rule(Worker *worker, LLVMValueRef instruction, bool is_certain,
                        const char *rule) {
    const char *function = ir_name(ir_function_of(instruction));
    if (is_certain)
        return fail(worker->diag, "tcgen05 in %s breaks a rule: %s", function, rule);
    warn(worker->diag, "%s: tcgen05 in %s may break a rule on some path: %s", worker->name,
         function, rule);
    return true;
}

static bool check_exclusion(Worker *worker, LLVMValueRef instruction, TensorCall call,
                            uint32_t live) {
    bool is_alloc = call.operation == TENSOR_ALLOC;
    // With nothing live, a dealloc may belong to an alloc in a caller that is not here.
    uint32_t relevant = is_alloc ? live : live & ~(uint32_t)NOTHING_LIVE;
    uint32_t wrong = !call.is_exclusive ? EXCLUSIVE_LIVE
                     : is_alloc         ? ANY_PLAIN | EXCLUSIVE_LIVE
                                        : ANY_PLAIN;
    return !(relevant & wrong) ||
           breaks_rule(worker, instruction, !(relevant & ~wrong),
                       is_alloc ? "no other allocation may be live beside an exclusive one"
                                : "exclusive must match between alloc and dealloc");
}

static bool check(Worker *worker, LLVMValueRef instruction, TensorCall call, States states) {
    if (call.operation == TENSOR_RELINQUISH)
        return true;
    if (!check_exclusion(worker, instruction, call, states.live))
        return false;
    // clang's own link takes the plain form as it comes, so ours must not stop there.
    bool may_refuse = call.is_exclusive || !worker->job.is_whole_program;
    if (call.operation == TENSOR_DEALLOC)
        return !call.columns || !states.live_sizes ||
               (states.live_sizes & (size_bit(call) | UNKNOWN_SIZE)) ||
               breaks_rule(worker, instruction, may_refuse,
                           "a dealloc must free as many columns as its alloc took");
    if (!states.has_permit)
        return breaks_rule(worker, instruction, may_refuse,
                           "no alloc may follow relinquish_alloc_permit");
    // The manual only advises against this.
    return !(states.earlier_sizes & (size_bit(call) - 1) & ~(uint32_t)UNKNOWN_SIZE) ||
           breaks_rule(worker, instruction, false,
                       "an alloc should take no more columns than an earlier one");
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
        run_function(&flow, *root, (States){NOTHING_LIVE, .has_permit = true}, 0);
    vec_each (instruction, &calls) {
        const States *states = map_get_pointer(&flow.states_before, *instruction);
        if (states && tensor_call_read(*instruction, &call) &&
            !check(worker, *instruction, call, *states))
            return false;
    }
    return true;
}
