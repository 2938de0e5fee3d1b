// Runs a kernel: its blocks one after another, and the warps of a block in turns.
//
// The threads of a warp run together until a branch parts them. They meet again in three ways:
// - At BSYNC they wait for those that were with them at BSSY. That is a wish, not a promise: when
//   the others yield or cannot go on, the waiting ones leave without them.
// - At WARPSYNC they wait for the lanes that it names.
// - At BAR they wait for their whole warp, and then for other warps.
// None of these waits for a thread that has exited.
#include "machine.h"

#include <fenv.h>
#include <stdio.h>
#include <unistd.h>

enum {
    BARRIER_COUNT = 16,
    JUMPS_PER_TURN = 100,
    SHARED_ALIGNMENT = 16,
    NAP_MICROSECONDS = 20,
};

// The start of the parameter bank, where ptxas expects the driver to have put these.
typedef struct {
    Extent block, grid;
    uint64_t shared_window, local_window;
    uint32_t stack_top, dynamic_shared_size;
} LaunchConstants;

enum {
    VARIABLE_BANK_ADDRESS_AT = 0xd0,
    MULTIPROCESSORS_AT = 0x10c,
    PARAMETERS_RANGE_AT = 0x198,
    ACCESS_DESCRIPTOR_AT = 0x208,
};

bool is_known_driver_constant(uint32_t offset, uint32_t size) {
    static const Parameter known[] = {{0, sizeof(LaunchConstants)},
                                      {VARIABLE_BANK_ADDRESS_AT, 8},
                                      {MULTIPROCESSORS_AT, 4},
                                      {PARAMETERS_RANGE_AT, 16},
                                      {ACCESS_DESCRIPTOR_AT, 8}};
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (offset >= known[i].offset && offset + size <= known[i].offset + known[i].size)
            return true;
    return false;
}

static void write_driver_constants(const Launch *launch) {
    const Kernel *kernel = launch->kernel;
    const Span *bank = &kernel->banks[PARAMETER_BANK];
    LaunchConstants constants = {launch->block, launch->grid, SHARED_WINDOW,
                                 LOCAL_WINDOW,  STACK_TOP,    launch->dynamic_shared_size};
    uint64_t parameters[] = {bank->address + PARAMETERS_START, bank->address + bank->size};
    memcpy(bank->bytes, &constants, sizeof constants);
    memcpy(bank->bytes + VARIABLE_BANK_ADDRESS_AT, &kernel->banks[VARIABLE_BANK].address, 8);
    memcpy(bank->bytes + MULTIPROCESSORS_AT, &(uint32_t){MULTIPROCESSORS}, 4);
    memcpy(bank->bytes + PARAMETERS_RANGE_AT, parameters, sizeof parameters);
}

static Instruction *instruction_at(const Module *module, uint64_t pc) {
    uint64_t offset = pc - module->code.address;
    return offset < module->code.size && offset % INSTRUCTION_SIZE == 0
               ? module->instructions[offset / INSTRUCTION_SIZE]
               : NULL;
}

static const char *describe_place(Arena *arena, const Launch *launch) {
    const Module *module = launch->kernel->module;
    const Symbol *function = module_function_at(module, launch->pc);
    const Instruction *instruction = instruction_at(module, launch->pc);
    return arena_printf(arena, "%s+%#lx: %s", function ? function->name : "",
                        launch->pc - (function ? function->address : 0),
                        instruction ? instruction->text : "");
}

void fault(const Thread *thread, Status status, const char *format, ...) {
    Launch *launch = thread->launch;
    Arena arena = {0};
    va_list args;
    va_start(args, format);
    const char *cause = arena_vprintf(&arena, format, args);
    va_end(args);
    complain("%s\n  at %s\n  in thread %u of block %u of %s", cause, describe_place(&arena, launch),
             thread->index, launch->block_index.x, launch->kernel->name);
    arena_free(&arena);
    launch->kernel->module->device->fault = status;
    longjmp(launch->on_fault, 1);
}

static Instruction *fetch(const Thread *thread, uint64_t pc) {
    Launch *launch = thread->launch;
    Instruction *instruction = instruction_at(launch->kernel->module, pc);
    if (!instruction)
        fault(thread, CUDA_INVALID_PC, "a jump to %#lx, which is not device code", pc);
    launch->pc = pc;
    if (!instruction->form && !decode(instruction))
        give_up("unknown instruction at %s", describe_place(&(Arena){0}, launch));
    return instruction;
}

static Lanes passing_guard(const Warp *warp, const Operand *guard) {
    if (guard->reg == ALWAYS)
        return guard->is_inverted ? 0 : warp->active;
    Lanes lanes = 0;
    each_lane (lane, warp->active)
        lanes |= (Lanes)truth(&warp->threads[lane], guard) << lane;
    return lanes;
}

static Lanes lanes_at(const Warp *warp, Lanes among, uint64_t pc) {
    Lanes lanes = 0;
    each_lane (lane, among)
        lanes |= (Lanes)(warp->threads[lane].pc == pc) << lane;
    return lanes;
}

// Gives a turn to one ready thread, and to all that are where it is.
static void take_turn(Warp *warp) {
    Lanes later = warp->ready & ~0U << warp->next_lane;
    unsigned leader = (unsigned)__builtin_ctz(later ? later : warp->ready);
    const Thread *first = &warp->threads[leader];
    uint64_t pc = first->pc;
    Lanes active = warp->active = lanes_at(warp, warp->ready & first->party, pc);
    each_lane (lane, active)
        warp->threads[lane].party = active;
    uint64_t width = (uint64_t)__builtin_popcount(active);
    warp->next_lane = (leader + 1) % WARP_SIZE;
    uint64_t flags_seen = 0;
    for (unsigned jumps = 0; jumps < JUMPS_PER_TURN;) {
        Instruction *instruction = fetch(first, pc);
        Lanes lanes = passing_guard(warp, &instruction->guard);
        counts.instructions += width;
        pc += INSTRUCTION_SIZE;
        if (!lanes)
            continue;
        flags_seen |= instruction->flags;
        if (instruction->form->steers) {
            each_lane (lane, active)
                warp->threads[lane].pc = pc;
            instruction->form->run(warp, lanes, instruction);
            pc = first->pc;
            jumps++;
            if (lanes_at(warp, warp->ready & active, pc) != active || warp->has_yielded)
                return;
        } else if (instruction->rounding != FE_TONEAREST) {
            fesetround(instruction->rounding);
            instruction->form->run(warp, lanes, instruction);
            fesetround(FE_TONEAREST);
        } else {
            instruction->form->run(warp, lanes, instruction);
        }
    }
    // Unoptimised code has one YIELD before a loop that spins on memory, and none inside it.
    warp->has_yielded = warp->has_ever_yielded && flags_seen >> FLAG_STRONG & 1;
}

static void release(Warp *warp, Lanes lanes) {
    each_lane (lane, lanes)
        warp->threads[lane].party = lanes;
    warp->ready |= lanes;
    warp->rejoining &= ~lanes;
    warp->synchronising &= ~lanes;
    warp->at_barrier &= ~lanes;
}

// Those of the waiting threads that wait for the same lanes as this one.
static Lanes company_of(const Warp *warp, Lanes waiting, unsigned member) {
    Lanes company = 0, awaited = warp->threads[member].awaited & warp->live;
    each_lane (lane, waiting)
        company |= (Lanes)((warp->threads[lane].awaited & warp->live) == awaited) << lane;
    return company;
}

// Lets each company go that is whole. Threads that have yielded may be spinning on a lock, so a
// company also goes if it waits for them, or for none that can move: it may hold that lock.
static void release_companies(Warp *warp, Lanes waiting, Lanes yielded) {
    while (waiting) {
        const Thread *first = &warp->threads[__builtin_ctz(waiting)];
        Lanes company = company_of(warp, waiting, first->index % WARP_SIZE);
        waiting &= ~company;
        Lanes missing = first->awaited & warp->live & ~company;
        if (missing && !(missing & yielded) && (!yielded || missing & warp->ready))
            continue;
        // Threads that have come to different collective blocks run one of them together.
        if (first->after_block && warp->synchronising & first->lane)
            each_lane (lane, company)
                warp->threads[lane].pc = first->pc;
        release(warp, company);
    }
}

static void settle(Warp *warp) {
    release_companies(warp, warp->synchronising, 0);
    release_companies(warp, warp->rejoining, 0);
    warp->has_ever_yielded |= warp->has_yielded;
    if (warp->has_yielded)
        release_companies(warp, warp->rejoining, warp->active);
    warp->has_yielded = false;
    if (warp->ready || !warp->rejoining)
        return;
    // Nothing else can go on, so the innermost company stops waiting.
    unsigned innermost = (unsigned)__builtin_ctz(warp->rejoining);
    each_lane (lane, warp->rejoining)
        if (__builtin_popcount(warp->threads[lane].awaited) <
            __builtin_popcount(warp->threads[innermost].awaited))
            innermost = lane;
    release(warp, company_of(warp, warp->rejoining, innermost));
}

typedef struct {
    Warp *warps;
    unsigned warp_count;
    uint32_t arrived[BARRIER_COUNT]; // a bit for each warp
} Block;

static void leave_barrier(const Block *block, uint32_t waiting) {
    uint32_t votes = 0, voters = 0;
    each_lane (w, waiting) {
        const Warp *warp = &block->warps[w];
        voters += (uint32_t)__builtin_popcount(warp->live);
        each_lane (lane, warp->live)
            votes += warp->threads[lane].barrier_vote;
    }
    each_lane (w, waiting) {
        Warp *warp = &block->warps[w];
        each_lane (lane, warp->live) {
            warp->threads[lane].barrier_sum = votes;
            warp->threads[lane].barrier_verdict = HAS(warp->barrier, AND) ? votes == voters : votes;
        }
        release(warp, warp->live);
    }
}

static bool is_at_barrier(const Warp *warp) {
    return warp->live && warp->at_barrier == warp->live;
}

// Takes note of the warp's arrival, and opens its barrier if that was the last, or returns false.
static bool arrive(Block *block, unsigned index) {
    Warp *warp = &block->warps[index];
    uint32_t *arrived = &block->arrived[warp->barrier_number], waiting = 0, live = 0;
    *arrived |= 1U << index;
    if (HAS(warp->barrier, ARV))
        release(warp, warp->live);
    for (unsigned w = 0; w < block->warp_count; w++) {
        const Warp *other = &block->warps[w];
        live |= (uint32_t)(other->live != 0) << w;
        waiting |= (uint32_t)(is_at_barrier(other) && other->barrier_number == warp->barrier_number)
                   << w;
    }
    uint32_t count = (uint32_t)__builtin_popcount(*arrived) * WARP_SIZE;
    if (live & ~*arrived && (!warp->barrier_threads || count < warp->barrier_threads))
        return false;
    leave_barrier(block, waiting & *arrived);
    *arrived = 0;
    return true;
}

typedef enum {
    ROUND_STUCK,
    ROUND_SLEPT,
    ROUND_WORKED,
} Round;

static Round run_round(Block *block) {
    Round round = ROUND_STUCK;
    for (unsigned w = 0; w < block->warp_count; w++) {
        Warp *warp = &block->warps[w];
        if (!warp->ready)
            continue;
        warp->has_slept = false;
        take_turn(warp);
        round = GREATER(round, warp->has_slept ? ROUND_SLEPT : ROUND_WORKED);
        settle(warp);
        if (is_at_barrier(warp))
            arrive(block, w);
    }
    // A barrier may wait only for warps that have exited since.
    for (unsigned w = 0; round == ROUND_STUCK && w < block->warp_count; w++)
        if (is_at_barrier(&block->warps[w]) && arrive(block, w))
            round = ROUND_WORKED;
    return round;
}

static void run_block(Block *block) {
    unsigned sleepy_rounds = 0;
    for (Round round; (round = run_round(block)) != ROUND_STUCK;) {
        sleepy_rounds = round == ROUND_SLEPT ? sleepy_rounds + 1 : 0;
        // By now every thread has had a turn, so they wait for the host, which needs the core.
        if (sleepy_rounds > WARP_SIZE)
            usleep(NAP_MICROSECONDS);
    }
    for (const Warp *warp = block->warps; warp < block->warps + block->warp_count; warp++)
        each_lane (lane, warp->live) {
            const Thread *thread = &warp->threads[lane];
            thread->launch->pc = thread->pc - INSTRUCTION_SIZE;
            fault(thread, CUDA_LAUNCH_FAILED, "every thread waits for another");
        }
}

// Stacks are kept from launch to launch, since filling them takes longer than most kernels.
static uint8_t *stack_for(unsigned thread, uint32_t size) {
    static Span stacks[MAX_BLOCK_THREADS];
    Span *stack = &stacks[thread];
    if (!stack->bytes || stack->size < size) {
        free(stack->bytes);
        *stack = (Span){.bytes = malloc(size + 1), .size = size};
        if (!stack->bytes)
            give_up("no memory for stacks of %u bytes", size);
        memset(stack->bytes, UNSET_BYTE, size);
    }
    return stack->bytes;
}

static void start_block(Launch *launch, Block *block) {
    static Warp warps[MAX_BLOCK_THREADS / WARP_SIZE];
    unsigned count = launch->block.x * launch->block.y * launch->block.z;
    *block = (Block){warps, (count + WARP_SIZE - 1) / WARP_SIZE};
    memset(launch->shared, UNSET_BYTE, launch->shared_size);
    for (unsigned i = 0; i < count; i++) {
        Warp *warp = &warps[i / WARP_SIZE];
        Thread *thread = &warp->threads[i % WARP_SIZE];
        if (i % WARP_SIZE == 0)
            memset(&warp->live, 0, sizeof *warp - offsetof(Warp, live));
        memset(thread->r, UNSET_BYTE, LESSER(launch->kernel->registers, ZERO) * sizeof *thread->r);
        thread->r[ALWAYS] = 1;
        thread->pc = launch->kernel->entry;
        thread->warp = warp;
        thread->launch = launch;
        thread->stack = stack_for(i, launch->stack_size);
        thread->index = i;
        thread->party = ~0U;
        thread->lane = 1U << i % WARP_SIZE;
        warp->ready = warp->live |= thread->lane;
    }
}

static void run_grid(Launch *launch) {
    Extent *at = &launch->block_index;
    for (at->z = 0; at->z < launch->grid.z; at->z++)
        for (at->y = 0; at->y < launch->grid.y; at->y++)
            for (at->x = 0; at->x < launch->grid.x; at->x++) {
                Block block;
                start_block(launch, &block);
                run_block(&block);
            }
}

// With SIMULATOR_DECODES_ALL set, even an instruction that never runs must be known.
static void list_module(Module *module) {
    size_t count = module->code.size / INSTRUCTION_SIZE, unknown = 0;
    module->instructions = list_instructions(&module->arena, module->code.bytes, count);
    if (!getenv("SIMULATOR_DECODES_ALL"))
        return;
    for (size_t i = 0; i < count; i++)
        if (!module->instructions[i]->form && !decode(module->instructions[i])) {
            complain("unknown instruction: %s", module->instructions[i]->text);
            unknown++;
        }
    if (unknown)
        give_up("%zu instructions are not known", unknown);
}

void run_launch(Launch *launch) {
    const Kernel *kernel = launch->kernel;
    Device *device = kernel->module->device;
    if (!kernel->module->instructions)
        list_module(kernel->module);
    // As NVIDIA's manual says, the limit grows to what a kernel states, and stays there.
    device->stack_size = GREATER(device->stack_size, kernel->stack_size);
    device->has_used_heap |= kernel->module->uses_heap;
    launch->stack_size = (uint32_t)round_up(device->stack_size, 16);
    launch->shared_size = launch->dynamic_shared_size
                              ? (uint32_t)round_up(kernel->shared_size, SHARED_ALIGNMENT) +
                                    launch->dynamic_shared_size
                              : kernel->shared_size;
    SCOPED_ARENA(arena);
    launch->shared = arena_alloc(&arena, launch->shared_size);
    write_driver_constants(launch);
    counts.launches++;
    // The host's rounding, traps and flags are not the device's.
    fenv_t host;
    fegetenv(&host);
    fesetenv(FE_DFL_ENV);
    if (!setjmp(launch->on_fault))
        run_grid(launch);
    fesetenv(&host);
    (void)fflush(stdout);
}
