// Statements that a team's first thread must run alone, and waits that a team must make.
//
// On a GPU, flang has every thread run the whole of a kernel that holds just one parallel loop,
// each with its own copy of the kernel's variables. It does so whatever stands around that loop.
// Only another OpenMP operation beside the parallel region stops it, so a FLUSH is put there where
// it matters. The kernel is then generic: see worker/fortran/threads.c.
#include "compile/mlir_values.h"
#include "compile/repairs.h"
#include "compile/snippets.h"

static bool is_openmp(const MlirOp *op) {
    return text_starts_with(op->name, "omp.") && !mlir_is(op, "omp.terminator") &&
           !mlir_is(op, "omp.yield");
}

// An operation that is not known here is taken to have effects.
static bool only_computes(const MlirOp *op) {
    static const char *const harmless[] = {
        "fir.address_of",  "fir.alloca",       "fir.box_addr",   "fir.box_dims",  "fir.box_elesize",
        "fir.convert",     "fir.do_loop",      "fir.embox",      "fir.emboxchar", "fir.if",
        "fir.load",        "fir.rebox",        "fir.result",     "fir.shape",     "fir.shape_shift",
        "fir.shift",       "fir.unboxchar",    "fir.undefined",  "fir.zero_bits", "hlfir.declare",
        "hlfir.designate", "hlfir.no_reassoc", "omp.terminator", "omp.yield"};
    const char *address = mlir_assigned(op);
    const MlirOp *variable = address ? mlir_definer(op, address) : NULL;
    return text_starts_with(op->name, "arith.") || text_starts_with(op->name, "math.") ||
           text_is_one_of(op->name, harmless) ||
           (variable && mlir_is(variable, "fir.alloca")); // a temporary, as it is not declared
}

static MlirOps ops_outside(Arena *arena, const MlirOp *target, const MlirOp *parallel) {
    MlirOps all = mlir_find_all(arena, target, NULL), outside = {0};
    vec_each (op, &all)
        if (!mlir_is_inside(*op, parallel) &&
            !(is_openmp(*op) && parallel && mlir_is_inside(parallel, *op)))
            vec_push(arena, &outside, *op);
    return outside;
}

static const MlirOp *first_parallel(Arena *arena, const MlirOp *target) {
    MlirOps regions = mlir_find_all(arena, target, "omp.parallel");
    return regions.count ? regions.items[0] : NULL;
}

bool has_serial_statements(const Mlir *unit, const MlirOp *target) {
    MlirOps outside = ops_outside(unit->arena, target, first_parallel(unit->arena, target));
    vec_each (op, &outside)
        if (!only_computes(*op) && !mlir_is(*op, "omp.teams") && !mlir_enclosing(*op, "omp.teams"))
            return true;
    return false;
}

static bool is_number(const char *reference) {
    const char *type = text_after(reference, "!fir.ref<");
    return type && (*type != '!' || text_starts_with(type, "!fir.logical<"));
}

// Such a variable is private to a team or to its share of a loop, or is declared in a BLOCK.
static bool declares_variable_of_team(const MlirOp *op) {
    if (!mlir_is(op, "hlfir.declare") || !op->operands.count || mlir_is(op->parent, "omp.target"))
        return false;
    const MlirOp *storage = mlir_definer(op, op->operands.items[0]);
    return !storage || mlir_is(storage, "fir.alloca") || mlir_is(storage, "fir.allocmem") ||
           mlir_is(storage, "fir.unboxchar");
}

// Then a copy in each thread is as good as one for the team.
static bool is_number_only_read(Arena *arena, const MlirOp *variable, const MlirOp *parallel) {
    MlirOps users = mlir_users(arena, parallel, variable->result);
    vec_each (user, &users)
        if (!mlir_is(*user, "fir.load") &&
            (mlir_get(*user, "reduction_syms") || !mlir_get(*user, "private_syms")))
            return false;
    return is_number(variable->operand_types.items[0]) &&
           !(mlir_get(parallel, "reduction_syms") &&
             strings_contain(&parallel->operands, arena_printf(arena, "%s#0", variable->result)));
}

static bool may_every_thread_run(Arena *arena, const MlirOp *op, const MlirOp *parallel) {
    if (declares_variable_of_team(op))
        return is_number_only_read(arena, op, parallel);
    const char *address = mlir_assigned(op);
    const MlirOp *variable = address ? mlir_definer(op, address) : NULL;
    return only_computes(op) || (variable && declares_variable_of_team(variable));
}

static const MlirOp *distributed_loop(Arena *arena, const MlirOp *target) {
    MlirOps loops = mlir_find_all(arena, target, "omp.distribute");
    return loops.count ? loops.items[0] : NULL;
}

// The host evaluates a loop's bounds only where the source has no statement around the loop. What
// stands there is flang's own work for the clauses.
static bool is_sized_by_host(Arena *arena, const MlirOp *target_of_host) {
    MlirOps loops = mlir_find_all(arena, target_of_host, "omp.loop_nest");
    vec_each (argument, &mlir_entry(target_of_host)->arguments)
        if (loops.count && strings_contain(&loops.items[0]->operands, argument->name))
            return true;
    return false;
}

static bool flush_before(Repair *repair, const MlirOp *op) {
    return mlir_add_before(repair->unit, op, repair->diag, snippet(repair->unit, "flush"));
}

static bool keep_serial(Repair *repair, const MlirOp *target, const MlirOp *target_of_host) {
    SCOPED_ARENA(arena);
    const MlirOp *loop = distributed_loop(&arena, target);
    bool is_combined = loop && mlir_is(loop->parent, "omp.parallel");
    if (loop && !is_sized_by_host(&arena, target_of_host)) {
        repair->has_changed = true; // or flang crashes, as it looks for the host's bounds
        return flush_before(repair, is_combined ? loop->parent : loop);
    }
    const MlirOp *parallel = first_parallel(&arena, target);
    if (!repair->is_for_device || !parallel || is_combined)
        return true;
    MlirOps outside = ops_outside(&arena, target, parallel);
    vec_each (op, &outside)
        if (!may_every_thread_run(&arena, *op, parallel))
            return flush_before(repair, parallel);
    return true;
}

bool repair_serial_statements(Repair *repair) {
    if (!repair->flang->runs_serial_code_in_all_threads)
        return true;
    SCOPED_ARENA(arena);
    MlirOps targets = mlir_find_all(&arena, repair->unit->module, "omp.target"),
            of_host = mlir_find_all(&arena, repair->host->module, "omp.target");
    if (targets.count != of_host.count)
        return fail(repair->diag, "the host and the device have different target regions");
    for (size_t i = 0; i < targets.count; i++)
        if (!keep_serial(repair, targets.items[i], of_host.items[i]))
            return false;
    return true;
}

// flang 23 has already told whether a kernel is one loop, and then allows nothing around it.
static bool give_one_thread(Repair *repair, MlirOp *parallel, const char *falsehood) {
    enum {
        IF_GROUP = 2,
    };
    Arena *arena = repair->unit->arena;
    Strings groups = mlir_get_list(arena, parallel, "operandSegmentSizes"), operands = {0},
            types = {0};
    if (groups.count <= IF_GROUP || !text_equal(groups.items[0], "0"))
        return fail(repair->diag, "a parallel region has other operands than expected");
    size_t replaced = !text_equal(groups.items[IF_GROUP], "0");
    strings_add(arena, &operands, falsehood);
    strings_add(arena, &types, "i1");
    strings_add_array(arena, &operands, parallel->operands.items + replaced,
                      parallel->operands.count - replaced);
    strings_add_array(arena, &types, parallel->operand_types.items + replaced,
                      parallel->operands.count - replaced);
    parallel->operands = operands;
    parallel->operand_types = types;
    groups.items[IF_GROUP] = "1";
    mlir_set_list(arena, parallel, "operandSegmentSizes", "array<i32: ", &groups);
    return mlir_add_before(repair->unit, parallel, repair->diag,
                           snippet(repair->unit, "falsehood", falsehood));
}

static bool run_on_one_thread(Repair *repair, MlirOp *loop, const MlirOp *next) {
    const char *v = mlir_new_value(repair->unit);
    if (mlir_is(loop->parent, "omp.parallel") && mlir_is(next, "omp.terminator"))
        return give_one_thread(repair, loop->parent, v);
    return mlir_add_before(repair->unit, loop, repair->diag,
                           snippet(repair->unit, "falsehood", v)) &&
           mlir_wrap(repair->unit, loop, next, repair->diag,
                     snippet(repair->unit, "on_one_thread", v));
}

// On a device, flang leaves out the wait at the end of a DO construct, and ORDERED does nothing.
bool repair_waits(Repair *repair) {
    SCOPED_ARENA(arena);
    MlirOps loops = repair->is_for_device
                        ? mlir_find_all(&arena, repair->unit->module, "omp.wsloop")
                        : (MlirOps){0};
    vec_each (loop, &loops) {
        const MlirOp *next = mlir_next(*loop);
        if (next && mlir_get(*loop, "ordered") && !run_on_one_thread(repair, *loop, next))
            return false;
        if (!next || mlir_get(*loop, "nowait") ||
            (mlir_is(next, "omp.terminator") && mlir_is(next->parent, "omp.parallel")))
            continue;
        if (!mlir_add_before(repair->unit, next, repair->diag, snippet(repair->unit, "barrier")))
            return false;
    }
    return true;
}
