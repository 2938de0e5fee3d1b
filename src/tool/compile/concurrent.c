// DO CONCURRENT, where -fdo-concurrent-to-openmp makes a kernel of it.
//
// flang passes each scalar by value, so the host never sees what the loop leaves in one. And it has
// one name for the reductions by MAX, MIN, IAND, IOR and IEOR of a type, so all those of a unit
// combine as the first does.
#include "compile/mlir_values.h"
#include "compile/repairs.h"
#include "compile/snippets.h"
#include "compile/work_arrays.h"

#define SHARED_REDUCTION "@other_reduction_"

typedef struct {
    MlirOp *map;
    const MlirOp *declaration; // in the kernel
    const MlirOp *parallel, *loop;
    const char *type;
} Variable;

static void map_by_reference(Repair *repair, MlirOp *map, const char *ways) {
    Arena *arena = repair->unit->arena;
    mlir_set(arena, &map->properties, "map_capture_type", BY_REFERENCE);
    mlir_set(arena, &map->properties, "map_type",
             arena_printf(arena, "#omp<clause_map_flags %s|implicit>", ways));
    repair->has_changed = true;
}

// A function cannot change its argument here, since it is pure.
static bool writes(const MlirOp *op, const Variable *variable) {
    const char *address = mlir_assigned(op);
    return address ? mlir_names(address, variable->declaration->result)
                   : (mlir_is(op, "fir.call") || mlir_is(op, "fir.dispatch")) && !op->result;
}

static bool copy_back_if_written(Repair *repair, const Variable *variable, const MlirOps *users,
                                 const char *own) {
    Mlir *unit = repair->unit;
    const MlirOps *region = &mlir_entry(variable->parallel)->ops;
    const char *flag = mlir_new_value(unit);
    const MlirOp *first = region->items[0];
    if (!mlir_add_before(unit, first, repair->diag, snippet(unit, "variable", flag, "i1")) ||
        !mlir_add_before(unit, first, repair->diag, snippet(unit, "set_flag", flag, "false")))
        return false;
    vec_each (user, users)
        if (writes(*user, variable) &&
            !mlir_add_before(unit, *user, repair->diag, snippet(unit, "set_flag", flag, "true")))
            return false;
    map_by_reference(repair, variable->map, "to|from");
    return mlir_add_before(
        unit, *vec_last(region), repair->diag,
        snippet(unit, "copy_back_if", flag, own, variable->declaration->result, variable->type));
}

// Fortran lets every iteration use a scalar as its own. It also lets just one give it a value that
// lasts. So each thread gets a copy, which goes back to the host unless all iterations write it.
static bool localise(Repair *repair, const Variable *variable, const MlirOps *users) {
    Mlir *unit = repair->unit;
    const char *own = mlir_new_value(unit), *type = variable->type,
               *shared = variable->declaration->result;
    bool is_always_written = false;
    vec_each (user, users)
        is_always_written |=
            writes(*user, variable) && mlir_assigned(*user) && (*user)->parent == variable->loop;
    if (!is_always_written && !copy_back_if_written(repair, variable, users, own))
        return false;
    vec_each (user, users)
        mlir_replace_operand(*user, shared, own);
    repair->has_changed = true;
    return mlir_add_before(unit, mlir_entry(variable->parallel)->ops.items[0], repair->diag,
                           snippet(unit, "own_copy", own, shared, type));
}

static const char *fortran_name(Arena *arena, const MlirOp *declaration) {
    const char *name = mlir_get_name(arena, declaration, "uniq_name"),
               *last = name ? strrchr(name, 'E') : NULL;
    return last ? last + 1 : "a variable";
}

static bool mend_variable(Repair *repair, const Variable *variable) {
    Arena *arena = repair->unit->arena;
    const char *name = variable->declaration->result;
    bool is_by_value = is_passed_by_value(variable->map);
    if (is_passed_in_part(repair, variable->map))
        map_by_reference(repair, variable->map, "to");
    MlirOps in_kernel = mlir_users(arena, variable->declaration->parent, name),
            in_loop = mlir_users(arena, variable->loop, name);
    vec_each (user, &in_kernel)
        if (is_by_value && mlir_is(*user, "omp.teams"))
            map_by_reference(repair, variable->map, "to|from");
    bool is_scalar = is_by_value && !strchr(variable->type, '?');
    vec_each (user, &in_loop)
        if (is_scalar && writes(*user, variable))
            return localise(repair, variable, &in_loop);
    const MlirOp *assignment;
    if (is_scalar ||
        work_array_mend(repair, variable->loop, variable->declaration, variable->type, &assignment))
        return true;
    repair->is_refused = assignment != NULL;
    const char *shown = fortran_name(arena, variable->declaration);
    return assignment &&
           fail(repair->diag,
                "%s: the iterations of DO CONCURRENT use %s as scratch, and the device's threads "
                "would share it; add LOCAL(%s) to the loop, or declare it in a BLOCK there",
                mlir_source_line(arena, assignment), shown, shown);
}

// flang names the maps of DO CONCURRENT, and no others, by the variables' symbols.
static bool mend_kernel(Repair *repair, const MlirOp *target) {
    Arena *arena = repair->unit->arena;
    MlirOps loops = mlir_find_all(arena, target, "omp.loop_nest"),
            declarations = mlir_find_all(arena, target, "hlfir.declare");
    vec_each (operand, &target->operands) {
        MlirOp *map = loops.count ? mlir_definer(target, *operand) : NULL;
        const char *name = map ? mlir_get(map, "name") : NULL;
        if (!name || !text_starts_with(name, "\"_Q"))
            continue;
        vec_each (declaration, &declarations) {
            const char *declared = mlir_get(*declaration, "uniq_name");
            Variable variable = {map, *declaration, mlir_enclosing(loops.items[0], "omp.parallel"),
                                 loops.items[0], mapped_type(repair, map)};
            if ((*declaration)->parent == target && declared && text_equal(declared, name) &&
                variable.parallel && variable.type && !mend_variable(repair, &variable))
                return false;
        }
    }
    return true;
}

typedef struct {
    const char *name;
    const char *sign; // in the loop: the operation, and the predicate of a comparison
    const char *combiner;
    enum {
        ZERO,
        ALL_BITS,
        LEAST,
        GREATEST
    } start;
} Operator;

static const Operator operators[] = {
    {"max", "arith.cmpi 4 : i64", "arith.maxsi", LEAST},
    {"min", "arith.cmpi 2 : i64", "arith.minsi", GREATEST},
    {"max", "arith.cmpf 2 : i64", "arith.maxnumf", LEAST},
    {"min", "arith.cmpf 4 : i64", "arith.minnumf", GREATEST},
    {"iand", "arith.andi", "arith.andi", ALL_BITS},
    {"ior", "arith.ori", "arith.ori", ZERO},
    {"ieor", "arith.xori", "arith.xori", ZERO},
};

static const Operator *operator_giving(Arena *arena, const MlirOp *user, const char *value) {
    const MlirOp *op = mlir_definer(user, value);
    if (op && (mlir_is(op, "arith.select") || mlir_is(op, "fir.convert")))
        return operator_giving(arena, op, op->operands.items[0]);
    const char *predicate = op ? mlir_get(op, "predicate") : NULL;
    for (size_t i = 0; op && i < COUNT_OF(operators); i++)
        if (text_equal(operators[i].sign,
                       predicate ? arena_printf(arena, "%s %s", op->name, predicate) : op->name))
            return &operators[i];
    return NULL;
}

// HLFIR has lost the operator, but Fortran allows the variable only in assignments that use it.
static const Operator *operator_of(Arena *arena, const MlirOp *loop, const MlirOp *declaration) {
    MlirOps users = mlir_users(arena, loop, declaration->result);
    const Operator *found = NULL;
    vec_each (user, &users) {
        if (!mlir_assigned(*user))
            continue;
        const Operator *own = operator_giving(arena, *user, (*user)->operands.items[0]);
        if (!own || (found && own != found))
            return NULL;
        found = own;
    }
    return found;
}

// Null for a type that is not known here.
static const char *start_value(Arena *arena, const Operator *known, const char *type) {
    unsigned bits;
    if (text_equal(type, "f32"))
        return known->start == LEAST ? "0xFF7FFFFF" : "0x7F7FFFFF";
    if (text_equal(type, "f64"))
        return known->start == LEAST ? "0xFFEFFFFFFFFFFFFF" : "0x7FEFFFFFFFFFFFFF";
    if (*type != 'i' || !text_to_unsigned(type + 1, &bits) || !bits || bits > 64)
        return NULL;
    long long greatest = (long long)((1ULL << (bits - 1)) - 1);
    const long long values[] = {
        [ZERO] = 0, [ALL_BITS] = -1, [LEAST] = -greatest - 1, [GREATEST] = greatest};
    return arena_printf(arena, "%lld", values[known->start]);
}

static bool name_reduction(Repair *repair, const MlirOp *loop, size_t number, const char **symbol) {
    Mlir *unit = repair->unit;
    Arena *arena = unit->arena;
    const MlirBlock *block = mlir_entry(loop);
    size_t from_end = mlir_get_list(arena, loop, "reduction_syms").count - number;
    MlirOps users =
        mlir_users(arena, loop, block->arguments.items[block->arguments.count - from_end].name);
    const MlirOp *shared = mlir_symbol(unit, *symbol);
    const char *type = shared ? mlir_get(shared, "type") : NULL;
    if (!type || !users.count || !users.items[0]->result)
        return fail(repair->diag, "%s is not a reduction of a declared variable", *symbol);
    const Operator *known = operator_of(arena, loop, users.items[0]);
    const char *start = known ? start_value(arena, known, type) : NULL;
    if (!start) {
        repair->is_refused = true;
        return fail(repair->diag,
                    "%s: flang confuses the REDUCE of %s with another in this file; write it on a "
                    "scalar, as x = max(x, ...), or use an OpenMP loop with REDUCTION",
                    mlir_source_line(arena, loop), fortran_name(arena, users.items[0]));
    }
    *symbol = arena_printf(arena, "@concurrent_%s_%s", known->name, type);
    repair->has_changed = true;
    return mlir_symbol(unit, *symbol) ||
           mlir_add_before(unit, shared, repair->diag,
                           snippet(unit, "reduction", *symbol + 1, type, start, known->combiner));
}

// A loop that stays on one thread, inside another, may be the first with that name.
static bool is_name_shared(Arena *arena, const MlirOps *ops, const char *symbol) {
    const char *stem = text_replace(arena, symbol, ".omp", "");
    size_t count = 0;
    vec_each (op, ops) {
        Strings symbols = mlir_get_list(
            arena, *op, mlir_is(*op, "omp.wsloop") ? "reduction_syms" : "reduce_syms");
        vec_each (other, &symbols)
            count += text_equal(*other, symbol) || text_equal(*other, stem);
    }
    return count > 1;
}

static bool mend_reductions(Repair *repair) {
    SCOPED_ARENA(arena);
    MlirOps loops = mlir_find_all(&arena, repair->unit->module, "omp.wsloop"), of_host = {0};
    vec_each (loop, &loops) {
        Strings symbols = mlir_get_list(repair->unit->arena, *loop, "reduction_syms");
        for (size_t i = 0; i < symbols.count; i++) {
            if (!text_starts_with(symbols.items[i], SHARED_REDUCTION))
                continue;
            of_host = of_host.count ? of_host : mlir_find_all(&arena, repair->host->module, NULL);
            if (!is_name_shared(&arena, &of_host, symbols.items[i]))
                continue;
            if (!name_reduction(repair, *loop, i, &symbols.items[i]))
                return false;
            MlirOp *holders[] = {*loop, mlir_enclosing(*loop, "omp.teams")};
            for (size_t k = 0; k < (mlir_get(*loop, "omp.composite") ? 2U : 1U); k++)
                mlir_set_list(repair->unit->arena, holders[k], "reduction_syms", "[", &symbols);
        }
    }
    return true;
}

bool repair_do_concurrent(Repair *repair) {
    MlirOps targets = mlir_find_all(repair->unit->arena, repair->unit->module, "omp.target");
    vec_each (target, &targets)
        if (!mend_kernel(repair, *target))
            return false;
    return mend_reductions(repair);
}
