// Instructions that read and write memory.
#include "machine.h"
#include "memory.h"

static bool is_in_window(uint64_t address, uint64_t window) {
    return address >> 32 == window >> 32;
}

static void check_alignment(const Thread *thread, uint64_t address, unsigned size) {
    if (address & (size - 1))
        fault(thread, CUDA_MISALIGNED_ADDRESS, "a misaligned access of %u bytes at %#lx", size,
              address);
}

static inline uint8_t *reach_local(Thread *thread, uint32_t address, unsigned size) {
    uint32_t depth = STACK_TOP - address, limit = thread->launch->stack_size;
    check_alignment(thread, address, size);
    if (depth > limit || depth < size)
        fault(thread, CUDA_ILLEGAL_ADDRESS, "an access at depth %d, beyond the stack of %u bytes",
              (int32_t)depth, limit);
    counts.deepest_stack = GREATER(counts.deepest_stack, depth);
    return thread->stack + limit - depth;
}

static inline uint8_t *reach_shared(Thread *thread, uint32_t address, unsigned size) {
    check_alignment(thread, address, size);
    if ((uint64_t)address + size > thread->launch->shared_size)
        fault(thread, CUDA_ILLEGAL_ADDRESS, "an access at %#x, beyond the block's shared memory",
              address);
    return thread->launch->shared + address;
}

static const char *why_illegal(const Thread *thread, const Region *region, uint64_t address) {
    if (region)
        return region->owner != thread->launch->kernel->module->device && is_device_address(address)
                   ? "another device's memory"
                   : "read-only";
    return address >> 16 == 0           ? "null"
           : is_device_address(address) ? "device memory, out of bounds or freed"
                                        : "not device memory, and not registered";
}

static inline uint8_t *reach_global(Thread *thread, uint64_t address, unsigned size, bool is_write,
                                    uint32_t *hint) {
    const Region *region = memory_find(address, size, hint);
    if (!region || (is_write && region->is_read_only) ||
        (region->kind < MEMORY_MANAGED && region->owner != thread->launch->kernel->module->device))
        fault(thread, CUDA_ILLEGAL_ADDRESS, "an illegal %s of %u bytes at %#lx (%s)",
              is_write ? "write" : "read", size, address, why_illegal(thread, region, address));
    check_alignment(thread, address, size);
    if (region->kind >= MEMORY_PINNED)
        ++*(is_write ? &counts.host_writes : &counts.host_reads);
    return region->bytes + (address - region->address);
}

uint8_t *reach(Thread *thread, uint64_t address, unsigned size, bool is_write, uint32_t *hint) {
    if (is_in_window(address, LOCAL_WINDOW))
        return reach_local(thread, (uint32_t)address, size);
    if (is_in_window(address, SHARED_WINDOW))
        return reach_shared(thread, (uint32_t)address, size);
    return reach_global(thread, address, size, is_write, hint);
}

static inline uint32_t short_address(const Thread *thread, const Operand *operand) {
    return word(thread, operand) + thread->r[operand->uniform];
}

static inline uint64_t long_address(const Thread *thread, const Operand *operand) {
    uint64_t base = register_pair(thread, operand->reg);
    return (operand->is_narrow ? (uint32_t)base : base) + register_pair(thread, operand->uniform) +
           operand->number;
}

// With each size known to the compiler, these are single moves.
static inline void copy(void *to, const void *from, unsigned size) {
    if (size == 4)
        memcpy(to, from, 4);
    else if (size == 8)
        memcpy(to, from, 8);
    else if (size == 1)
        memcpy(to, from, 1);
    else
        memcpy(to, from, size);
}

static inline void load(Thread *thread, const Instruction *in, const uint8_t *bytes) {
    uint32_t *target = &thread->r[in->operands[0].reg];
    if (in->size < sizeof *target)
        *target = in->is_signed && bytes[in->size - 1] >> 7 ? UINT32_MAX : 0;
    copy(target, bytes, in->size);
}

OPERATION(load_generic) {
    load(t, in, reach(t, long_address(t, &o[1]), in->size, false, &in->region_hint));
}

OPERATION(load_global) {
    load(t, in, reach_global(t, long_address(t, &o[1]), in->size, false, &in->region_hint));
}

OPERATION(load_local) {
    load(t, in, reach_local(t, short_address(t, &o[1]), in->size));
}

OPERATION(load_shared) {
    load(t, in, reach_shared(t, short_address(t, &o[1]), in->size));
}

OPERATION(load_constant) {
    const Span *bank = &t->launch->kernel->banks[o[1].part % BANK_COUNT];
    uint32_t offset = short_address(t, &o[1]);
    check_alignment(t, offset, in->size);
    if (o[1].part >= BANK_COUNT || offset >= bank->size)
        fault(t, CUDA_ILLEGAL_ADDRESS, "a read at %#x, beyond constant bank %u", offset, o[1].part);
    if (o[1].part == PARAMETER_BANK && offset < PARAMETERS_START &&
        !is_known_driver_constant(offset, in->size))
        give_up("the driver's constant is not known in %s", in->text);
    // ptxas reads a whole word where a bank ends with less.
    uint8_t last[16] = {0};
    bool is_whole = offset + in->size <= bank->size;
    load(t, in,
         is_whole ? bank->bytes + offset : memcpy(last, bank->bytes + offset, bank->size - offset));
}

OPERATION(store_generic) {
    copy(reach(t, long_address(t, &o[0]), in->size, true, &in->region_hint), &t->r[o[1].reg],
         in->size);
}

OPERATION(store_global) {
    copy(reach_global(t, long_address(t, &o[0]), in->size, true, &in->region_hint), &t->r[o[1].reg],
         in->size);
}

OPERATION(store_local) {
    copy(reach_local(t, short_address(t, &o[0]), in->size), &t->r[o[1].reg], in->size);
}

OPERATION(store_shared) {
    copy(reach_shared(t, short_address(t, &o[0]), in->size), &t->r[o[1].reg], in->size);
}

// .D asks for the shared memory of the block's cluster, which here is only its own.
OPERATION(ask_space) {
    uint64_t address = long_address(t, &o[2]);
    bool is_local = is_in_window(address, LOCAL_WINDOW);
    bool is_shared = is_in_window(address, SHARED_WINDOW);
    set_word(t, &o[0], HAS(in, L) ? is_local : HAS(in, G) ? !is_local && !is_shared : is_shared);
}

typedef union {
    uint64_t bits;
    uint32_t low_bits;
    float single;
    double real;
} Cell;

static unsigned atomic_size(const Instruction *in) {
    return in->float_sizes[0] ? in->float_sizes[0] : in->size;
}

static Cell updated(const Instruction *in, Cell old, Cell value, Cell other) {
    Cell result = {0};
    unsigned spare = 64 - atomic_size(in) * 8;
    bool is_less = in->is_signed ? (int64_t)(value.bits << spare) < (int64_t)(old.bits << spare)
                                 : value.bits < old.bits;
    if (in->float_sizes[0] == 8)
        result.real = old.real + value.real;
    else if (in->float_sizes[0] == 4)
        result.single = flushed(flushed(old.single) + flushed(value.single));
    else if (HAS(in, CAS) || HAS(in, CAST))
        result = old.bits == value.bits ? other : old;
    else if (HAS(in, MIN) || HAS(in, MAX))
        result = is_less == HAS(in, MIN) ? value : old;
    else if (HAS(in, POPC)) // each thread counts for one
        result.bits = old.bits + 1;
    else if (HAS(in, INC))
        result.bits = old.bits >= value.bits ? 0 : old.bits + 1;
    else if (HAS(in, DEC))
        result.bits = !old.bits || old.bits > value.bits ? value.bits : old.bits - 1;
    else if (HAS(in, ADD))
        result.bits = old.bits + value.bits;
    else
        result.bits = HAS(in, AND)   ? old.bits & value.bits
                      : HAS(in, OR)  ? old.bits | value.bits
                      : HAS(in, XOR) ? old.bits ^ value.bits
                                     : value.bits;
    return result;
}

// The host's threads may be at the same cell. If one has changed it, this takes the new value.
static bool replace(void *cell, unsigned size, Cell *old, Cell new) {
    return size == 8 ? __atomic_compare_exchange_n((uint64_t *)cell, &old->bits, new.bits, false,
                                                   __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)
                     : __atomic_compare_exchange_n((uint32_t *)cell, &old->low_bits, new.low_bits,
                                                   false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
}

// The operands are: whether it was done, the old value, the address, and one or two values.
static void update(Thread *thread, const Instruction *in, uint8_t *bytes) {
    const Operand *o = in->operands;
    unsigned size = atomic_size(in);
    Cell old = {0}, value = {0}, other = {0};
    copy(&old, bytes, size);
    copy(&value, &thread->r[o[3].reg], size);
    copy(&other, &thread->r[o[4].reg], size);
    while (!replace(bytes, size, &old, updated(in, old, value, other)))
        continue;
    if (HAS(in, CAST)) // gives whether it stored
        old.bits = old.bits == value.bits;
    if (o[1].reg != ZERO)
        copy(&thread->r[o[1].reg], &old, size);
    set_word(thread, &o[0], true);
}

// A GPU has no atomics on local memory. Code that asks whether it was done has another way.
OPERATION(update_generic) {
    uint64_t address = long_address(t, &o[2]);
    if (!is_in_window(address, LOCAL_WINDOW))
        update(t, in, reach(t, address, atomic_size(in), true, &in->region_hint));
    else if (o[0].reg != DISCARD)
        set_word(t, &o[0], false);
    else
        fault(t, CUDA_INVALID_ADDRESS_SPACE, "an atomic operation on the stack");
}

OPERATION(update_global) {
    update(t, in, reach_global(t, long_address(t, &o[2]), atomic_size(in), true, &in->region_hint));
}

OPERATION(update_shared) {
    update(t, in, reach_shared(t, short_address(t, &o[2]), atomic_size(in)));
}

#define SIZES "U8 S8 U16 S16 64 128 "
#define ORDERING "STRONG MMIO CTA SM GPU SYS "
#define CACHING "CONSTANT PRIVATE EF EL LU EU NA LTC64B LTC128B LTC256B "
#define UPDATES "ADD MIN MAX INC DEC AND OR XOR EXCH 64 S32 S64 "
#define SWAPS "CAS CAST SPIN 64 "

const Form access_forms[] = {
    {"LD.E", SIZES ORDERING CACHING, "Dm", load_generic},
    {"LDG.E", SIZES ORDERING CACHING, "Dm", load_global},
    {"LDL", SIZES CACHING, "Dm", load_local},
    {"LDS", SIZES, "Dm", load_shared},
    {"LDC", SIZES, "Dc", load_constant},
    {"ST.E", SIZES ORDERING CACHING, "mv", store_generic},
    {"STG.E", SIZES ORDERING CACHING, "mv", store_global},
    {"STL", SIZES CACHING, "mv", store_local},
    {"STS", SIZES, "mv", store_shared},
    {"QSPC.E", "G L S D", "Qzm", ask_space},
    {"ATOM.E", UPDATES ORDERING, "QDmv_", update_generic},
    {"ATOM.E", SWAPS ORDERING, "QDmvv", update_generic},
    {"ATOM.E.ADD.F32.FTZ.RN", ORDERING, "QDmv_", update_generic},
    {"ATOM.E.ADD.F64.RN", ORDERING, "QDmv_", update_generic},
    {"ATOMG.E", UPDATES ORDERING, "QDmv_", update_global},
    {"ATOMG.E", SWAPS ORDERING, "QDmvv", update_global},
    {"ATOMG.E.ADD.F32.FTZ.RN", ORDERING, "QDmv_", update_global},
    {"ATOMG.E.ADD.F64.RN", ORDERING, "QDmv_", update_global},
    {"REDG.E", UPDATES ORDERING, "q_mv_", update_global},
    {"REDG.E.ADD.F32.FTZ.RN", ORDERING, "q_mv_", update_global},
    {"REDG.E.ADD.F64.RN", ORDERING, "q_mv_", update_global},
    {"ATOMS", UPDATES, "qDmv_", update_shared},
    {"ATOMS", SWAPS, "qDmvv", update_shared},
    {"ATOMS.POPC.INC.32", "", "qDm__", update_shared},
    {0},
};
