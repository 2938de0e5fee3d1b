// Instructions that steer threads, and those by which a warp's threads see each other. launch.c
// says how threads wait.
#include "machine.h"

OPERATION(nothing) {
}

OPERATION(branch) {
    t->pc += o[0].number;
}

OPERATION(branch_if) {
    if (truth(t, &o[0]))
        t->pc += o[1].number;
}

// The warp has converged if exactly the named lanes run together and pass the guard. All that run
// together take the branch or none does, even against the guard.
static void branch_on_convergence(Warp *warp, Lanes lanes, Instruction *in) {
    const Operand *mask = &in->operands[0];
    Lanes named = word(&warp->threads[__builtin_ctz(lanes)], mask);
    named = (mask->is_inverted ? ~named : named) & warp->live;
    if ((named == lanes && lanes == warp->active) == HAS(in, CONV))
        each_lane (lane, warp->active)
            warp->threads[lane].pc += in->operands[1].number;
}

OPERATION(jump_relative) {
    t->pc += pair(t, &o[0]) + o[1].number;
}

OPERATION(jump_relative_if) {
    if (truth(t, &o[0]))
        jump_relative_in_thread(t, in, o + 1);
}

OPERATION(jump_absolute) {
    t->pc = pair(t, &o[0]) + o[1].number;
}

OPERATION(jump_absolute_if) {
    if (truth(t, &o[0]))
        jump_absolute_in_thread(t, in, o + 1);
}

OPERATION(take_label) {
    set_pair(t, &o[0], t->pc + o[1].number);
}

// A call only jumps: the caller has put the way back in registers.
OPERATION(call_absolute) {
    uint64_t target = pair(t, &o[0]);
    if (call_service(t, target))
        return;
    counts.indirect_calls += o[0].reg != ZERO;
    t->pc = target;
}

OPERATION(call_relative) {
    counts.indirect_calls++;
    t->pc += pair(t, &o[0]) + o[1].number;
}

OPERATION(exit_thread) {
    t->warp->live &= ~t->lane;
    t->warp->ready &= ~t->lane;
}

OPERATION(exit_if) {
    if (truth(t, &o[0]))
        exit_thread_in_thread(t, in, o);
}

OPERATION(trap) {
    if (t->r[STACK_POINTER] < STACK_TOP - t->launch->stack_size)
        fault(t, CUDA_LAUNCH_FAILED, "a trap, beyond the stack of %u bytes", t->launch->stack_size);
    fault(t, CUDA_LAUNCH_FAILED, "a trap");
}

OPERATION(yield) {
    t->warp->has_yielded = true;
}

OPERATION(sleep_briefly) {
    t->warp->has_yielded = t->warp->has_slept = true;
}

// Other threads of the kernel see every access at once, but the host's threads may not.
static void fence(Warp *warp, Lanes lanes, Instruction *in) {
    (void)warp, (void)lanes, (void)in;
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
}

static void wait_for(Thread *thread, Lanes awaited, Lanes *set) {
    Warp *warp = thread->warp;
    thread->awaited = awaited;
    warp->ready &= ~thread->lane;
    *set |= thread->lane;
}

static void remember_company(Warp *warp, Lanes lanes, Instruction *in) {
    each_lane (lane, lanes)
        set_word(&warp->threads[lane], &in->operands[0], lanes);
}

static void rejoin(Warp *warp, Lanes lanes, Instruction *in) {
    each_lane (lane, lanes) {
        Thread *thread = &warp->threads[lane];
        Lanes company = word(thread, &in->operands[0]);
        if (company & warp->live & ~lanes)
            wait_for(thread, company, &warp->rejoining);
    }
}

static void leave_company(Warp *warp, Lanes lanes, Instruction *in) {
    const Operand *barrier = &in->operands[1];
    Lanes leaving = 0;
    each_lane (lane, lanes)
        leaving |= (Lanes)!truth(&warp->threads[lane], &in->operands[0]) << lane;
    leaving = in->operands[0].reg == ZERO ? lanes : lanes & ~leaving;
    each_lane (lane, warp->live) {
        Thread *thread = &warp->threads[lane];
        Lanes company = word(thread, barrier);
        if (warp->rejoining & thread->lane && thread->awaited == company)
            thread->awaited &= ~leaving;
        set_word(thread, barrier, company & ~leaving);
    }
}

OPERATION(move_company) {
    set_word(t, &o[0], word(t, &o[1]));
    if (HAS(in, CLEAR))
        set_word(t, &o[1], 0);
}

// An exclusive or collective one also parts the named lanes from any others.
OPERATION(synchronise_warp) {
    Lanes named = (HAS(in, ALL) ? ~0U : word(t, &o[0])) & t->warp->live, active = t->warp->active;
    t->after_block = HAS(in, COLLECTIVE) ? t->pc + o[1].number : 0;
    if (HAS(in, EXCLUSIVE) || HAS(in, COLLECTIVE) ? named != active : named & ~active)
        wait_for(t, named, &t->warp->synchronising);
}

OPERATION(end_collective_block) {
    t->pc = t->after_block;
}

OPERATION(wait_at_barrier) {
    Warp *warp = t->warp;
    // One register can hold both the barrier's number and the count.
    bool is_packed = o[0].reg != ZERO && o[1].reg != ZERO;
    warp->barrier = in;
    warp->barrier_number = word(t, &o[0]) % 16;
    warp->barrier_threads = word(t, &o[1]) >> (is_packed ? 16 : 0);
    t->barrier_vote = truth(t, &o[2]);
    wait_for(t, 0, &warp->at_barrier);
}

OPERATION(read_barrier_result) {
    set_word(t, &o[0], t->barrier_sum);
    set_word(t, &o[1], t->barrier_verdict);
}

static uint64_t special_value(const Thread *thread, SpecialRegister which) {
    const Launch *launch = thread->launch;
    uint32_t index = thread->index, lane = thread->lane;
    switch (which) {
    case SR_TID_X:
        return index % launch->block.x;
    case SR_TID_Y:
        return index / launch->block.x % launch->block.y;
    case SR_TID_Z:
        return index / launch->block.x / launch->block.y;
    case SR_CTAID_X:
        return launch->block_index.x;
    case SR_CTAID_Y:
        return launch->block_index.y;
    case SR_CTAID_Z:
        return launch->block_index.z;
    case SR_LANEID:
        return index % WARP_SIZE;
    case SR_EQMASK:
        return lane;
    case SR_LTMASK:
        return lane - 1;
    case SR_LEMASK:
        return lane | (lane - 1);
    case SR_GTMASK:
        return ~(lane | (lane - 1));
    case SR_GEMASK:
        return ~(lane - 1);
    case SR_VIRTID:
        return index / WARP_SIZE << 8 | index % WARP_SIZE;
    case SR_SWINHI:
        return SHARED_WINDOW >> 32;
    case SR_LMEMHIOFF:
        return STACK_TOP - launch->stack_size;
    case SR_CLOCK: // so that every run is the same
        return counts.instructions;
    case SR_CLOCKHI:
        return counts.instructions >> 32;
    default:
        return 0;
    }
}

OPERATION(read_special) {
    set_word(t, &o[0], (uint32_t)special_value(t, (SpecialRegister)o[1].number));
}

OPERATION(read_special_pair) {
    set_pair(t, &o[0], special_value(t, (SpecialRegister)o[1].number));
}

// All get the first thread's value, and the predicate says whether their own was another.
static void make_uniform(Warp *warp, Lanes lanes, Instruction *in) {
    const Operand *o = in->operands;
    uint32_t value = word(&warp->threads[__builtin_ctz(lanes)], &o[2]);
    each_lane (lane, lanes) {
        set_word(&warp->threads[lane], &o[0], word(&warp->threads[lane], &o[2]) != value);
        set_word(&warp->threads[lane], &o[1], value);
    }
}

static void vote(Warp *warp, Lanes lanes, Instruction *in) {
    const Operand *o = in->operands;
    Lanes votes = 0;
    each_lane (lane, lanes)
        votes |= (Lanes)truth(&warp->threads[lane], &o[2]) << lane;
    bool verdict = HAS(in, ALL) ? votes == lanes : HAS(in, ANY) ? votes : !votes || votes == lanes;
    each_lane (lane, lanes) {
        if (o[0].reg != ZERO)
            set_word(&warp->threads[lane], &o[0], votes);
        set_word(&warp->threads[lane], &o[1], verdict);
    }
}

// What a thread gets from a lane that does not take part is not defined.
static void shuffle(Warp *warp, Lanes lanes, Instruction *in) {
    const Operand *o = in->operands;
    uint32_t offered[WARP_SIZE];
    memset(offered, UNSET_BYTE, sizeof offered);
    each_lane (lane, lanes)
        offered[lane] = word(&warp->threads[lane], &o[2]);
    each_lane (lane, lanes) {
        Thread *thread = &warp->threads[lane];
        int own = (int)lane, step = (int)(word(thread, &o[3]) % WARP_SIZE);
        int limits = (int)(word(thread, &o[4]) & 0x1f1f), segment = limits >> 8;
        int edge = (own & segment) | (limits & (WARP_SIZE - 1) & ~segment);
        int source = HAS(in, UP)     ? own - step
                     : HAS(in, DOWN) ? own + step
                     : HAS(in, BFLY) ? own ^ step
                                     : (own & segment) | (step & ~segment);
        bool is_inside = HAS(in, UP) ? source >= edge : source <= edge;
        set_word(thread, &o[1], offered[is_inside ? source : own]);
        set_word(thread, &o[0], is_inside);
    }
}

static void match(Warp *warp, Lanes lanes, Instruction *in) {
    const Operand *o = in->operands;
    uint64_t offered[WARP_SIZE] = {0};
    each_lane (lane, lanes)
        offered[lane] =
            in->size == 8 ? pair(&warp->threads[lane], &o[2]) : word(&warp->threads[lane], &o[2]);
    each_lane (lane, lanes) {
        Lanes alike = 0;
        each_lane (other, lanes)
            alike |= (Lanes)(offered[other] == offered[lane]) << other;
        set_word(&warp->threads[lane], &o[0], alike == lanes);
        set_word(&warp->threads[lane], &o[1], HAS(in, ANY) || alike == lanes ? alike : 0);
    }
}

static uint32_t combine(const Instruction *in, uint32_t left, uint32_t right) {
    bool is_less = in->is_signed ? (int32_t)left < (int32_t)right : left < right;
    if (HAS(in, MIN) || HAS(in, MAX))
        return is_less == HAS(in, MIN) ? left : right;
    return HAS(in, SUM)   ? left + right
           : HAS(in, OR)  ? left | right
           : HAS(in, XOR) ? left ^ right
                          : left & right;
}

static void reduce(Warp *warp, Lanes lanes, Instruction *in) {
    uint32_t result = word(&warp->threads[__builtin_ctz(lanes)], &in->operands[1]);
    each_lane (lane, lanes & (lanes - 1))
        result = combine(in, result, word(&warp->threads[lane], &in->operands[1]));
    each_lane (lane, lanes)
        set_word(&warp->threads[lane], &in->operands[0], result);
}

#define STEERS true

const Form control_forms[] = {
    {"BRA", "", "l", branch, STEERS},
    {"BRA", "", "pl", branch_if, STEERS},
    {"BRA", "DIV CONV", "nl", branch_on_convergence, STEERS},
    {"BRX", "", "vv", jump_relative, STEERS},
    {"BRXU", "", "vv", jump_relative, STEERS},
    {"CALL.ABS.NOINC", "", "v", call_absolute, STEERS},
    {"CALL.REL.NOINC", "", "l", branch, STEERS},
    {"CALL.REL.NOINC", "", "pl", branch_if, STEERS},
    {"CALL.REL.NOINC", "", "vl", call_relative, STEERS},
    {"RET.ABS.NODEC", "", "vv", jump_absolute, STEERS},
    {"RET.REL.NODEC", "", "vl", jump_relative, STEERS},
    {"RET.ABS.NODEC", "", "pvv", jump_absolute_if, STEERS},
    {"RET.REL.NODEC", "", "pvl", jump_relative_if, STEERS},
    {"LEPC", "", "Dl", take_label, STEERS},
    {"LEPC", "", "D_", take_label, STEERS},
    {"EXIT", "", "", exit_thread, STEERS},
    {"EXIT", "", "p", exit_if, STEERS},
    {"BPT.TRAP", "", "v", trap},
    {"YIELD", "", "", yield, STEERS},
    {"NANOSLEEP", "", "v", sleep_briefly, STEERS},

    {"BSSY", "", "bl", remember_company},
    {"BSYNC", "", "b", rejoin, STEERS},
    {"BREAK", "", "_b", leave_company},
    {"BREAK", "", "pb", leave_company},
    {"BMOV.32", "CLEAR", "Db", move_company},
    {"BMOV.32", "", "bv", move_company},
    {"WARPSYNC", "EXCLUSIVE", "v_", synchronise_warp, STEERS},
    {"WARPSYNC.ALL", "", "__", synchronise_warp, STEERS},
    {"WARPSYNC.COLLECTIVE", "", "vl", synchronise_warp, STEERS},
    {"WARPSYNC.COLLECTIVE.ALL", "", "_l", synchronise_warp, STEERS},
    {"ENDCOLLECTIVE", "", "", end_collective_block, STEERS},
    {"BAR.SYNC", "DEFER_BLOCKING", "v__", wait_at_barrier, STEERS},
    {"BAR.SYNC", "DEFER_BLOCKING", "vv_", wait_at_barrier, STEERS},
    {"BAR.ARV", "", "vv_", wait_at_barrier, STEERS},
    {"BAR.RED", "DEFER_BLOCKING POPC AND OR", "v_p", wait_at_barrier, STEERS},
    {"BAR.RED", "DEFER_BLOCKING POPC AND OR", "vvp", wait_at_barrier, STEERS},
    {"B2R.RESULT", "", "Dq", read_barrier_result},

    {"S2R", "", "Ds", read_special},
    {"S2UR", "", "Ds", read_special},
    {"CS2R.32", "", "Ds", read_special},
    {"CS2R", "", "Ds", read_special_pair},
    {"R2UR", "", "qDv", make_uniform},
    {"VOTE", "ALL ANY EQ", "DQp", vote},
    {"VOTE", "ALL ANY EQ", "_Qp", vote},
    {"VOTEU", "ALL ANY EQ", "DQp", vote},
    {"VOTEU", "ALL ANY EQ", "_Qp", vote},
    {"SHFL", "IDX UP DOWN BFLY", "QDvvv", shuffle},
    {"MATCH", "ANY ALL U64", "qDv", match},
    {"REDUX", "OR XOR SUM MIN MAX S32", "Dv", reduce},

    {"MEMBAR", "SC ALL CTA GPU SYS VC", "", fence},
    {"NOP", "", "", nothing},
    {"ERRBAR", "", "", nothing},
    {"CGAERRBAR", "", "", nothing},
    {"CCTL.IVALL", "", "", nothing},
    {0},
};
