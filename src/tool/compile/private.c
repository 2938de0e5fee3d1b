// PRIVATE and FIRSTPRIVATE in and on target regions.
//
// flang describes each such variable by a recipe, omp.private, which makes a copy, fills it and
// frees it. For a clause of the target itself, it maps the original both ways and follows the
// recipe in every thread. That reads a stale value if the original is on the device already, writes
// to an original that may be constant, and gives threads that should share one copy each their own.
//
// Here the host follows the recipe, and that copy is mapped to the device. The threads of a
// combined construct then make theirs from it, by the clause that flang gives the parallel region.
#include "compile/mlir_values.h"
#include "compile/repairs.h"
#include "compile/snippets.h"

#define ALLOCATABLE "!fir.heap<"

enum {
    RECIPE_MAKE,
    RECIPE_FILL,
    RECIPE_FREE,
    RECIPE_REGIONS,
};

enum {
    MOST_ELEMENTS_ON_STACK = 4096,
};

static bool has_allocatable_components(const Mlir *unit, const char *type) {
    const char *spelling = mlir_derived_spelling(unit, type);
    return spelling && strstr(spelling, ALLOCATABLE);
}

static bool is_whole(const MlirOp *recipe) {
    if (!recipe || recipe->regions.count != RECIPE_REGIONS || !mlir_get(recipe, "type"))
        return false;
    for (size_t i = 0; i < RECIPE_REGIONS; i++)
        vec_each (block, &recipe->regions.items[i])
            if (recipe->regions.items[i].count != 1 || !(*block)->ops.count ||
                (*block)->arguments.count != (i == RECIPE_FREE ? 1 : 2))
                return false;
    return true;
}

static bool add_empty_free(Repair *repair, MlirOp *recipe, const char *type) {
    Mlir *unit = repair->unit;
    const MlirOps *holder =
        mlir_parse(unit, repair->diag, snippet(unit, "empty_recipe", type, recipe->location));
    if (!holder)
        return false;
    recipe->regions.items[RECIPE_FREE] = holder->items[0]->regions.items[0];
    mlir_entry(holder->items[0])->ops.items[0]->parent = recipe;
    return true;
}

static bool destroy_before(Repair *repair, const MlirOp *op, const char *address,
                           const char *type) {
    Mlir *unit = repair->unit;
    const char *way =
        text_starts_with(type, MLIR_ALIAS_PREFIX) ? "destroy_object" : "destroy_described";
    return mlir_declare(unit, "_FortranADestroyWithoutFinalization", "(!fir.box<none>) -> ()",
                        repair->diag) &&
           mlir_add_before(unit, op, repair->diag, snippet(unit, way, address, type));
}

// flang frees the components only of an allocatable object. With a copy in each thread of each
// launch, the rest would soon fill a GPU's heap.
static bool free_components(Repair *repair, MlirOp *recipe) {
    const char *type = mlir_get(recipe, "type");
    if (!has_allocatable_components(repair->unit, type) || strstr(type, ALLOCATABLE) ||
        strstr(type, "!fir.ptr<"))
        return true;
    const MlirRegion *freeing = &recipe->regions.items[RECIPE_FREE];
    if (!freeing->count && !add_empty_free(repair, recipe, type))
        return false;
    const MlirBlock *block = freeing->items[0];
    return destroy_before(repair, block->ops.items[0], block->arguments.items[0].name, type);
}

// A team's copies have no recipe: flang writes their making out.
static bool free_components_of_team(Repair *repair, const MlirOp *teams) {
    MlirOps rooms = mlir_find_all(repair->unit->arena, teams, "fir.alloca");
    vec_each (room, &rooms) {
        const char *type = mlir_get(*room, "in_type");
        MlirOps users = mlir_users(repair->unit->arena, teams, (*room)->result);
        if (teams->regions.items[0].count == 1 && users.count && users.items[0]->parent == teams &&
            mlir_get(*room, "pinned") && type && text_starts_with(type, MLIR_ALIAS_PREFIX) &&
            has_allocatable_components(repair->unit, type) &&
            !destroy_before(repair, *vec_last(&mlir_entry(teams)->ops), (*room)->result, type))
            return false;
    }
    return true;
}

// flang makes a polymorphic variable's copy of the declared type. An assignment gives it the
// original's.
static bool keep_dynamic_type(Repair *repair, const MlirOp *recipe) {
    const char *type = mlir_get(recipe, "type"), *held = text_after(type, "!fir.class<");
    const MlirRegion *making = &recipe->regions.items[RECIPE_MAKE];
    if (!held || !text_starts_with(held, ALLOCATABLE) || !making->count)
        return true;
    const MlirArgument *arguments = making->items[0]->arguments.items;
    held = arena_strndup(repair->unit->arena, held, strlen(held) - 1);
    return mlir_add_before(repair->unit, *vec_last(&making->items[0]->ops), repair->diag,
                           snippet(repair->unit, "assign_if_allocated", arguments[1].name,
                                   arguments[0].name, type, held));
}

static bool is_small_array(const char *type) {
    const char *at = text_after(type, "!fir.array<");
    unsigned long count = 1;
    for (char *end; at && *at >= '0' && *at <= '9' && count <= MOST_ELEMENTS_ON_STACK; at = end + 1)
        count *= strtoul(at, &end, 10);
    return at && !strchr(at, '?') && count <= MOST_ELEMENTS_ON_STACK;
}

// The front end ran for the host, where a private array goes on the heap. A GPU's heap is slow.
bool keep_copy_on_stack(Repair *repair, MlirOp *recipe) {
    Mlir *unit = repair->unit;
    MlirOps made = mlir_find_all(unit->arena, recipe, "fir.allocmem"),
            freed = mlir_find_all(unit->arena, recipe, "fir.freemem");
    if (repair->flang->has_brittle_recipes || made.count != 1 || freed.count != 1 ||
        strstr(mlir_get(recipe, "type"), ALLOCATABLE))
        return true;
    MlirOp *array = made.items[0];
    const char *type = mlir_get(array, "in_type"), *v = mlir_new_value(unit);
    if (array->operands.count || !type || !is_small_array(type))
        return true;
    if (!mlir_add_before(unit, array, repair->diag, snippet(unit, "variable", v, type)))
        return false;
    array->name = "fir.convert";
    array->properties.count = 0;
    vec_push(unit->arena, &array->operands, v);
    vec_push(unit->arena, &array->operand_types, arena_printf(unit->arena, "!fir.ref<%s>", type));
    mlir_remove(freed.items[0]);
    return true;
}

// A target's operands come in groups, and so do its region's arguments. In both, the maps are
// followed at once by the private variables. Only the thread limit comes after those.
typedef struct {
    MlirOp *target;
    const TargetGroups *known;
    Strings groups, recipes, map_numbers;
    size_t first_map, first_private; // among the operands
    size_t first_map_argument, first_private_argument;
} Clauses;

static size_t number(const char *text) {
    return strtoul(text, NULL, 10);
}

static bool read_clauses(Repair *repair, MlirOp *target, Clauses *clauses) {
    Arena *arena = repair->unit->arena;
    *clauses = (Clauses){target, &repair->flang->target_groups,
                         mlir_get_list(arena, target, "operandSegmentSizes"),
                         mlir_get_list(arena, target, "private_syms"),
                         .map_numbers = mlir_get_list(arena, target, "private_maps")};
    if (!clauses->map_numbers.count)
        return true;
    size_t count = clauses->recipes.count;
    if (clauses->groups.count != clauses->known->count || clauses->map_numbers.count != count ||
        number(clauses->groups.items[clauses->known->privates]) != count)
        return fail(repair->diag, "a target region's operands are in other groups");
    size_t maps = number(clauses->groups.items[clauses->known->maps]);
    clauses->first_private = target->operands.count - number(*vec_last(&clauses->groups)) - count;
    clauses->first_map = clauses->first_private - maps;
    clauses->first_private_argument = mlir_entry(target)->arguments.count - count;
    clauses->first_map_argument = clauses->first_private_argument - maps;
    return true;
}

// The map, and all that it is computed from, as far as the variable.
static void find_making_of_map(Arena *arena, MlirOp *op, const char *variable, Map *found) {
    if (!op || map_get_pointer(found, op))
        return;
    map_put_pointer(arena, found, op, op);
    vec_each (operand, &op->operands)
        if (!text_equal(*operand, variable))
            find_making_of_map(arena, mlir_definer(op, *operand), variable, found);
}

static MlirOps making_of_map(Arena *arena, MlirOp *map) {
    Map found = {0};
    find_making_of_map(arena, map, map->operands.items[0], &found);
    MlirOps all = mlir_find_all(arena, map->parent, NULL), ordered = {0};
    vec_each (op, &all)
        if (map_get_pointer(&found, *op))
            vec_push(arena, &ordered, *op);
    return ordered;
}

static void map_only_to_device(Arena *arena, const MlirOps *making) {
    vec_each (op, making) {
        const char *flags = mlir_is(*op, "omp.map.info") ? mlir_get(*op, "map_type") : NULL;
        if (flags)
            mlir_set(arena, &(*op)->properties, "map_type",
                     text_replace(arena, flags, "|from", ""));
    }
}

// Returns the copy. That of a character dummy is a value, and not an address.
static const char *follow_recipe(Mlir *unit, const MlirOp *recipe, const char *original,
                                 const char *room, const MlirOp *before) {
    for (size_t i = RECIPE_MAKE; i <= RECIPE_FILL; i++)
        if (recipe->regions.items[i].count)
            room = mlir_inline(unit, &recipe->regions.items[i], (const char *[]){original, room},
                               before);
    return room;
}

static bool map_copy(Repair *repair, const MlirOp *target, const MlirOp *recipe, const MlirOp *map,
                     const MlirOps *making, const char *original) {
    Mlir *unit = repair->unit;
    const char *type = mlir_get(recipe, "type"), *room = mlir_new_value(unit),
               *mapped = map->operands.items[0];
    const MlirOp *first = map;
    for (size_t i = making->count; i-- > 0;)
        if (strings_contain(&making->items[i]->operands, mapped))
            first = making->items[i];
    if (!mlir_add_before(unit, first, repair->diag, snippet(unit, "variable", room, type)))
        return false;
    bool is_value = text_starts_with(type, "!fir.boxchar<");
    const char *copy = follow_recipe(unit, recipe, original, is_value ? original : room, first);
    if (!copy)
        return fail(repair->diag, "a private variable's recipe yields nothing");
    if (is_value &&
        !mlir_add_before(unit, first, repair->diag, snippet(unit, "store", copy, room, type)))
        return false;
    vec_each (op, making)
        mlir_replace_operand(*op, mapped, room);
    if (recipe->regions.items[RECIPE_FREE].count)
        mlir_inline(unit, &recipe->regions.items[RECIPE_FREE], &copy, mlir_next(target));
    return true;
}

static bool use_map_in_region(Repair *repair, const MlirOp *target, MlirArgument own,
                              MlirArgument mapped) {
    Mlir *unit = repair->unit;
    if (!text_equal(own.type, mapped.type))
        return mlir_add_before(unit, mlir_entry(target)->ops.items[0], repair->diag,
                               snippet(unit, "load", own.name, mapped.name, mapped.type, own.type));
    MlirOps users = mlir_users(unit->arena, target, own.name);
    vec_each (user, &users)
        mlir_replace_operand(*user, own.name, mapped.name);
    return true;
}

static void remove_clause(Arena *arena, Clauses *clauses, size_t i) {
    MlirOp *target = clauses->target;
    vec_remove(&target->operands, clauses->first_private + i);
    vec_remove(&target->operand_types, clauses->first_private + i);
    vec_remove(&mlir_entry(target)->arguments, clauses->first_private_argument + i);
    vec_remove(&clauses->recipes, i);
    vec_remove(&clauses->map_numbers, i);
    clauses->groups.items[clauses->known->privates] =
        arena_printf(arena, "%zu", clauses->recipes.count);
    mlir_set_list(arena, target, "operandSegmentSizes", "array<i32: ", &clauses->groups);
    mlir_set_list(arena, target, "private_syms", "[", &clauses->recipes);
    mlir_set_list(arena, target, "private_maps", "array<i64: ", &clauses->map_numbers);
}

static bool mend_clause(Repair *repair, Clauses *clauses, size_t i) {
    Mlir *unit = repair->unit;
    MlirOp *target = clauses->target;
    size_t map_number = number(clauses->map_numbers.items[i]);
    if (map_number >= clauses->first_private - clauses->first_map)
        return true; // it needs nothing from the original
    const MlirOp *recipe = mlir_symbol(unit, clauses->recipes.items[i]);
    MlirOp *map = mlir_definer(target, target->operands.items[clauses->first_map + map_number]);
    if (!is_whole(recipe) || !map || !map->operands.count)
        return fail(repair->diag, "%s is not a private variable's recipe with its map",
                    clauses->recipes.items[i]);
    const char *type = mlir_get(recipe, "type");
    if (strstr(type, "!fir.ptr<"))
        return true; // what it points at is shared
    MlirOps making = making_of_map(unit->arena, map);
    map_only_to_device(unit->arena, &making);
    if (is_passed_in_part(repair, map))
        mlir_set(unit->arena, &map->properties, "map_capture_type", BY_REFERENCE);
    if (!is_passed_by_value(map)) {
        if (mlir_get(target, "nowait"))
            return true; // flang itself maps a copy, which lasts as long as the task
        if (!map_copy(repair, target, recipe, map, &making,
                      target->operands.items[clauses->first_private + i]))
            return false;
        // A serial statement may allocate it anew, and cannot free what was mapped.
        if ((strstr(type, ALLOCATABLE) || has_allocatable_components(unit, type)) &&
            has_serial_statements(unit, target))
            return true;
    }
    const MlirArgument *arguments = mlir_entry(target)->arguments.items;
    if (!use_map_in_region(repair, target, arguments[clauses->first_private_argument + i],
                           arguments[clauses->first_map_argument + map_number]))
        return false;
    remove_clause(unit->arena, clauses, i);
    return true;
}

static bool may_free(const Repair *repair, const MlirOps *targets, const MlirOp *recipe) {
    Arena *arena = repair->unit->arena;
    vec_each (target, targets) {
        Strings recipes = mlir_get_list(arena, *target, "private_syms");
        vec_each (name, &recipes)
            if (repair->flang->has_brittle_recipes && mlir_symbol(repair->unit, *name) == recipe &&
                has_serial_statements(repair->unit, *target))
                return false;
    }
    return true;
}

bool repair_private_variables(Repair *repair) {
    Mlir *unit = repair->unit;
    MlirOps targets = mlir_find_all(unit->arena, unit->module, "omp.target"), recipes = {0};
    bool has_clauses = false;
    vec_each (target, &targets)
        has_clauses |= mlir_get(*target, "private_maps") != NULL;
    repair->has_changed |= has_clauses;
    if (repair->is_for_device || has_clauses)
        recipes = mlir_find_all(unit->arena, unit->module, "omp.private");
    vec_each (recipe, &recipes)
        if (is_whole(*recipe) &&
            !((!repair->is_for_device || keep_copy_on_stack(repair, *recipe)) &&
              keep_dynamic_type(repair, *recipe) &&
              (!may_free(repair, &targets, *recipe) || free_components(repair, *recipe))))
            return false;
    MlirOps teams = mlir_find_all(unit->arena, unit->module, "omp.teams");
    vec_each (construct, &teams)
        if (repair->is_for_device && !free_components_of_team(repair, *construct))
            return false;
    vec_each (target, &targets) {
        Clauses clauses;
        if (!read_clauses(repair, *target, &clauses))
            return false;
        for (size_t i = clauses.map_numbers.count; i-- > 0;)
            if (!mend_clause(repair, &clauses, i))
                return false;
    }
    return true;
}
