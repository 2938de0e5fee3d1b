// Reductions of arrays on a device.
//
// flang has a GPU's threads exchange their results in registers, which carries only an array's
// address, and that leads into another thread's stack. So the clause is written out instead: each
// thread makes its copy by the clause's recipe, and ends by adding it to the original with atomic
// operations.
#include "compile/mlir_values.h"
#include "compile/repairs.h"
#include "compile/snippets.h"

enum {
    RECIPE_ROOM,
    RECIPE_START,
    RECIPE_COMBINE,
    RECIPE_COMBINE_ATOMICALLY,
    RECIPE_FREE,
    RECIPE_FIND_DATA,
    RECIPE_REGIONS,
};

static bool is_whole(const MlirOp *recipe) {
    if (!recipe || recipe->regions.count != RECIPE_REGIONS || !mlir_get(recipe, "type"))
        return false;
    const MlirRegion *regions = recipe->regions.items;
    return regions[RECIPE_ROOM].count == 1 && regions[RECIPE_START].count == 1 &&
           regions[RECIPE_COMBINE].count == 1 && regions[RECIPE_FREE].count <= 1;
}

static bool is_atomic_type(const char *type) {
    static const char *const types[] = {"i32", "i64", "f32", "f64", "!fir.logical<4>"};
    return text_is_one_of(type, types);
}

// The code loads the original's element and the copy's, computes, and stores the first.
static bool make_atomic(Repair *repair, MlirOp *code) {
    Mlir *unit = repair->unit;
    MlirOps stores = mlir_find_all(unit->arena, code, "fir.store");
    MlirOp *store = stores.count == 1 ? stores.items[0] : NULL;
    MlirOps users = store ? mlir_users(unit->arena, code, mlir_assigned(store)) : (MlirOps){0};
    MlirOp *load = users.count == 2 ? users.items[0] : NULL, *other = load ? mlir_next(load) : NULL;
    if (!other || !mlir_is(load, "fir.load") || !mlir_is(other, "fir.load") ||
        load->parent != store->parent || !is_atomic_type(store->operand_types.items[0])) {
        MlirOps *ops = &mlir_entry(code)->ops;
        return mlir_wrap(unit, ops->items[0], *vec_last(ops), repair->diag,
                         snippet(unit, "critical"));
    }
    const char *type = store->operand_types.items[0];
    mlir_remove(load);
    bool is_wrapped = mlir_wrap(unit, mlir_next(other), store, repair->diag,
                                snippet(unit, "atomic_update", mlir_assigned(store),
                                        store->operand_types.items[1], load->result,
                                        store->operands.items[0], type));
    mlir_remove(store);
    return is_wrapped;
}

// It is a procedure, as flang allows no other OpenMP operation beside a combined loop. A thread
// that is alone may have the original on its own stack, where a GPU has no atomic operations.
static const char *combiner(Repair *repair, const MlirOp *recipe, bool is_among_teams) {
    Mlir *unit = repair->unit;
    const char *type = mlir_get(recipe, "type"),
               *name = arena_printf(unit->arena, "%s.%s",
                                    mlir_get_name(unit->arena, recipe, "sym_name"),
                                    is_among_teams ? "teams" : "threads");
    if (mlir_symbol(unit, name))
        return name;
    if (!mlir_declare(unit, "omp_get_num_threads", "() -> i32", repair->diag) ||
        !mlir_add_before(
            unit, recipe, repair->diag,
            snippet(unit, "combiner", name, type,
                    snippet(unit, is_among_teams ? "unknown_thread_count" : "thread_count"))))
        return NULL;
    const MlirOp *choice = mlir_find_all(unit->arena, mlir_symbol(unit, name), "fir.if").items[0];
    vec_each (branch, &choice->regions)
        mlir_inline(unit, &recipe->regions.items[RECIPE_COMBINE],
                    (const char *[]){"%original", "%copy"}, branch->items[0]->ops.items[0]);
    MlirOp together = *choice; // seen as an operation with only that branch
    together.regions.items++, together.regions.count--;
    return make_atomic(repair, &together) ? name : NULL;
}

static bool is_loop_wrapper(const MlirOp *op) {
    return mlir_is(op, "omp.wsloop") || mlir_is(op, "omp.distribute") || mlir_is(op, "omp.simd");
}

// Returns the copy.
static const char *write_out(Repair *repair, MlirOp *construct, const MlirOp *recipe,
                             const char *original) {
    Mlir *unit = repair->unit;
    const MlirOp *first = construct;
    while (is_loop_wrapper(first->parent))
        first = first->parent;
    const MlirOps *inside = &mlir_entry(construct)->ops;
    const MlirOp *end = is_loop_wrapper(construct) ? mlir_next(first) : NULL;
    if (!end) {
        first = inside->items[0];
        vec_each (block, &construct->regions.items[0])
            if (mlir_is(*vec_last(&(*block)->ops), "omp.terminator"))
                end = *vec_last(&(*block)->ops);
    }
    const MlirRegion *regions = recipe->regions.items;
    const char *type = mlir_get(recipe, "type"),
               *room = mlir_inline(unit, &regions[RECIPE_ROOM], &original, first),
               *copy = mlir_inline(unit, &regions[RECIPE_START], (const char *[]){original, room},
                                   first),
               *name =
                   combiner(repair, recipe,
                            mlir_is(construct, "omp.teams") || mlir_is(first, "omp.distribute"));
    if (!name || !end ||
        !mlir_add_before(unit, end, repair->diag,
                         snippet(unit, "combine", name, original, copy, type)))
        return NULL;
    if (regions[RECIPE_FREE].count)
        mlir_inline(unit, &regions[RECIPE_FREE], &copy, end);
    return copy;
}

// A SIMD loop needs no copy, and nor does a team whose threads add theirs straight to the original.
static bool needs_copy(Arena *arena, const MlirOp *construct, const char *argument) {
    if (!mlir_is(construct, "omp.teams"))
        return !mlir_is(construct, "omp.simd");
    MlirOps users = mlir_users(arena, construct, argument);
    if (users.count == 1 && mlir_is(users.items[0], "hlfir.declare"))
        users = mlir_users(arena, construct, users.items[0]->result);
    return users.count != 1 || !mlir_get(users.items[0], "reduction_syms") ||
           !mlir_is(users.items[0]->parent, "omp.distribute");
}

// The reductions are the last of the region's arguments. Only these operands may follow theirs.
static size_t groups_after_reductions(const MlirOp *construct) {
    return mlir_is(construct, "omp.teams") || mlir_is(construct, "omp.wsloop");
}

static bool mend_construct(Repair *repair, MlirOp *construct) {
    Arena *arena = repair->unit->arena;
    Strings recipes = mlir_get_list(arena, construct, "reduction_syms"),
            by_reference = mlir_get_list(arena, construct, "reduction_byref"),
            groups = mlir_get_list(arena, construct, "operandSegmentSizes");
    for (size_t i = by_reference.count, from_end = 1; i-- > 0; from_end++) {
        if (!text_equal(by_reference.items[i], "true"))
            continue;
        size_t later = groups_after_reductions(construct), group = groups.count - 1 - later;
        MlirOp *recipe = i < recipes.count ? mlir_symbol(repair->unit, recipes.items[i]) : NULL;
        if (!is_whole(recipe) || group >= groups.count ||
            strtoul(groups.items[group], NULL, 10) != recipes.count)
            return fail(repair->diag, "a reduction of %s has another form", construct->name);
        MlirBlock *block = mlir_entry(construct);
        size_t argument = block->arguments.count - recipes.count + i,
               operand = construct->operands.count - recipes.count + i -
                         (later ? strtoul(*vec_last(&groups), NULL, 10) : 0);
        const char *name = block->arguments.items[argument].name,
                   *value = construct->operands.items[operand];
        if (needs_copy(arena, construct, name))
            value = keep_copy_on_stack(repair, recipe) ? write_out(repair, construct, recipe, value)
                                                       : NULL;
        if (!value)
            return false;
        MlirOp *inner = block->ops.items[0]; // flang gives DO SIMD the original twice
        if (mlir_is(construct, "omp.wsloop") && mlir_is(inner, "omp.simd") &&
            inner->operands.count >= from_end)
            inner->operands.items[inner->operands.count - from_end] = value;
        MlirOps users = mlir_users(arena, construct, name);
        vec_each (user, &users)
            mlir_replace_operand(*user, name, value);
        vec_remove(&block->arguments, argument);
        vec_remove(&construct->operands, operand);
        vec_remove(&construct->operand_types, operand);
        vec_remove(&recipes, i);
        vec_remove(&by_reference, i);
        groups.items[group] = arena_printf(arena, "%zu", recipes.count);
        mlir_set_list(arena, construct, "operandSegmentSizes", "array<i32: ", &groups);
        mlir_set_list(arena, construct, "reduction_syms", "[", &recipes);
        mlir_set_list(arena, construct, "reduction_byref", "array<i1: ", &by_reference);
    }
    return true;
}

bool repair_array_reductions(Repair *repair) {
    static const char *const constructs[] = {"omp.teams", "omp.parallel", "omp.wsloop", "omp.simd"};
    if (!repair->is_for_device)
        return true;
    SCOPED_ARENA(arena);
    MlirOps ops = mlir_find_all(&arena, repair->unit->module, NULL);
    vec_each (op, &ops)
        if (text_is_one_of((*op)->name, constructs) && !mend_construct(repair, *op))
            return false;
    return true;
}
