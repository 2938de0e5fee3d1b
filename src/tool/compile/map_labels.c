// Labels the host's map entries, and takes away the mappers that can only do harm.
//
// An entry's name comes from its operation's location, so that is where the label goes. The types
// that labels refer to are listed in one more global, which also keeps their type info from being
// optimised away.
//
// flang's other mappers stay, for a program that is linked without the runtime. Those of a type
// that refers to itself crash flang. Those of a type with no descriptor in it make several entries
// for each element, where one for all would do, and divide by zero if it has no components at all.
#include "compile/map_labels.h"

#include "abi/map_labels.h"
#include "compile/mlir_values.h"
#include "compile/snippets.h"

#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

typedef struct Mapper Mapper;
struct Mapper {
    const MlirOp *op;
    VEC(Mapper *) inner; // that it uses for components
    bool is_users, is_circular, leads_to_users;
    const Mapper *reached_from; // the latest whose search came here
};

typedef struct {
    Repair *repair;
    Arena *arena;
    Map mappers, globals, listed; // by name
    MlirOps types;                // the globals that labels refer to
} Labelling;

static bool has_flag(const MlirOp *map, const char *flag) {
    return strstr(mlir_get(map, "map_type"), flag) != NULL;
}

static Mapper *mapper_of(const Labelling *labelling, const MlirOp *map) {
    const char *name = mlir_get_name(labelling->arena, map, "mapper_id");
    return name ? map_get(&labelling->mappers, name) : NULL;
}

// flang flags every entry of its own mappers as implicit.
static void read_mapper(Labelling *labelling, Mapper *mapper) {
    MlirOps maps = mlir_find_all(labelling->arena, mapper->op, "omp.map.info");
    vec_each (map, &maps) {
        mapper->is_users |= !has_flag(*map, "implicit") && !has_flag(*map, "attach|");
        if (mapper_of(labelling, *map))
            vec_push(labelling->arena, &mapper->inner, mapper_of(labelling, *map));
    }
}

static void search_from(Mapper *origin, const Mapper *mapper) {
    vec_each (inner, &mapper->inner) {
        origin->is_circular |= *inner == origin;
        origin->leads_to_users |= (*inner)->is_users;
        if ((*inner)->reached_from != origin) {
            (*inner)->reached_from = origin;
            search_from(origin, *inner);
        }
    }
}

static bool has_descriptor(const char *spelling) {
    return strstr(spelling, "!fir.box<") || strstr(spelling, "!fir.class<");
}

// Whether every component is again of a derived type, as a parent is.
static bool has_no_data(const char *spelling) {
    for (const char *colon = spelling; (colon = strchr(colon, ':')); colon++)
        if (!text_starts_with(colon + 1, "!fir.type<"))
            return false;
    return true;
}

// The descriptor of _QMshapesTcircle is _QMshapesE.dt.circle, and that of ...TcircleK4 ends in .4.
static MlirOp *find_type_info(const Labelling *labelling, const char *type) {
    const char *last_t = strrchr(type, 'T');
    if (!last_t)
        return NULL;
    char *name =
        arena_printf(labelling->arena, "%.*sE.dt.%s", (int)(last_t - type), type, last_t + 1);
    for (char *letter = name + (last_t - type) + 1; *letter; letter++)
        if (*letter == 'K' || *letter == 'N')
            *letter = *letter == 'K' ? '.' : '-';
    return map_get(&labelling->globals, name);
}

static uint64_t key_of(Arena *arena, const MlirOp *global) {
    const char *name = mlir_get_name(arena, global, "sym_name");
    return XXH64(name, strlen(name), 0) | 1;
}

// 0 if the unit has no type info for it.
static uint64_t list_type(Labelling *labelling, const char *type) {
    MlirOp *global = type ? find_type_info(labelling, type) : NULL;
    if (global && !map_get(&labelling->listed, type)) {
        map_put(labelling->arena, &labelling->listed, type, global);
        vec_push(labelling->arena, &labelling->types, global);
    }
    return global ? key_of(labelling->arena, global) : 0;
}

// A location is loc("FILE":LINE:COLUMN), or loc("TEXT"("FILE":LINE:COLUMN)) if a clause names it.
static void set_label(Labelling *labelling, MlirOp *map, const char *letters, uint64_t key) {
    const char *inner = text_after(map->location, "loc("), *text = "unknown";
    size_t length = strlen(text), inner_length = strlen(inner) - 1;
    const char *end = inner + 1;
    while (*inner == '"' && *end && *end != '"')
        end += *end == '\\' && end[1] ? 2 : 1;
    if (*inner == '"' && text_starts_with(end, "\"(")) {
        text = inner + 1;
        length = (size_t)(end - text);
        inner = end + 2;
        inner_length = strlen(inner) - 2;
    }
    map->location = arena_printf(labelling->arena, "loc(\"%.*s{%s%016" PRIx64 "}\"(%.*s))",
                                 (int)length, text, letters, key, (int)inner_length, inner);
    labelling->repair->has_changed = true;
}

static const char *letters_of(Arena *arena, const char *letters, bool is_wanted, char letter) {
    return is_wanted ? arena_printf(arena, "%s%c", letters, letter) : letters;
}

// The entry for the data of an allocatable, a pointer or a dummy argument.
static void label_described(Labelling *labelling, MlirOp *map, const char *spelling,
                            bool had_mapper) {
    Arena *arena = labelling->arena;
    bool is_polymorphic = text_starts_with(map->operand_types.items[0], "!fir.ref<!fir.class<"),
         has_bounds = strstr(*vec_last(&map->operand_types), "map_bounds"),
         counts = is_polymorphic && has_bounds && (!spelling || has_no_data(spelling));
    if (!spelling && !counts)
        return;
    const char *name =
        mlir_derived_name(labelling->repair->unit, mapped_type(labelling->repair, map));
    if (counts)
        mlir_set(arena, &map->properties, labelling->repair->flang->map_data_type, "i8");
    const char *letters = letters_of(arena, "", true, LABEL_DESCRIBED);
    letters = letters_of(arena, letters, !is_polymorphic, LABEL_EXACT);
    letters = letters_of(arena, letters, counts, LABEL_COUNTS);
    letters = letters_of(arena, letters, had_mapper, LABEL_MAPPER);
    set_label(labelling, map, letters, is_polymorphic && !counts ? list_type(labelling, name) : 0);
}

// The entry for a variable that has no descriptor. False if its type info is missing.
static bool label_undescribed(Labelling *labelling, MlirOp *map, bool had_mapper) {
    Arena *arena = labelling->arena;
    bool is_partial = text_equal(mlir_get(map, "partial_map"), "true");
    if (is_partial && !has_flag(map, "implicit"))
        return true; // it is listed only for the sake of a component
    uint64_t key = list_type(
        labelling, mlir_derived_name(labelling->repair->unit, mapped_type(labelling->repair, map)));
    const char *letters = letters_of(arena, "", had_mapper, LABEL_MAPPER);
    if (key)
        set_label(labelling, map, letters_of(arena, letters, is_partial, LABEL_WHOLE), key);
    return key;
}

static bool is_inside_mapper(const MlirOp *op) {
    while (op && !mlir_is(op, "omp.declare_mapper"))
        op = op->parent;
    return op;
}

static bool label(Labelling *labelling, MlirOp *map) {
    Repair *repair = labelling->repair;
    const char *type = mapped_type(repair, map),
               *spelling = mlir_derived_spelling(repair->unit, type);
    Mapper *mapper = mapper_of(labelling, map);
    bool is_circular = mapper && mapper->is_circular;
    if (mapper && (mapper->is_users || (mapper->leads_to_users && !is_circular)))
        return true;
    if (is_circular || (mapper && spelling && !has_descriptor(spelling))) {
        mlir_set(labelling->arena, &map->properties, "mapper_id", NULL);
        repair->has_changed = true;
    }
    if (is_inside_mapper(map) || text_starts_with(type, "!fir.box<") ||
        text_starts_with(type, "!fir.class<"))
        return true;
    if (is_map_of_data(map))
        label_described(labelling, map, spelling, mapper);
    else if (spelling && has_descriptor(spelling) && !label_undescribed(labelling, map, mapper) &&
             is_circular)
        return fail(repair->diag, "it has no type info for %s",
                    mlir_derived_name(repair->unit, type));
    return true;
}

static bool add_list_of_types(Labelling *labelling) {
    Arena *arena = labelling->arena;
    Mlir *unit = labelling->repair->unit;
    const char *array = arena_printf(arena, "!llvm.array<%zu x i64>", 2 * labelling->types.count);
    const char *empty = mlir_new_value(unit), *filled = empty;
    Buffer items = {.arena = arena};
    for (size_t i = 0; i < labelling->types.count; i++) {
        const MlirOp *global = labelling->types.items[i];
        const char *before = filled;
        filled = mlir_new_value(unit);
        buffer_printf(&items, "%s",
                      snippet(unit, "listed_type", filled, before, array,
                              arena_printf(arena, "%" PRId64, (int64_t)key_of(arena, global)),
                              arena_printf(arena, "%zu", 2 * i), mlir_get(global, "sym_name"),
                              mlir_get(global, "type"), arena_printf(arena, "%zu", 2 * i + 1)));
    }
    const MlirOps *globals = mlir_parse(unit, labelling->repair->diag,
                                        snippet(unit, "list_of_types", array, MAP_TYPES_SECTION,
                                                empty, buffer_text(&items), filled));
    if (globals)
        mlir_insert_before(unit, labelling->types.items[0], globals);
    return globals;
}

static bool stores_optional(const MlirOp *op) {
    const MlirOp *source =
        mlir_is(op, "fir.store") ? mlir_definer(op, op->operands.items[0]) : NULL;
    const char *attributes = source ? mlir_get(source, "fortran_attrs") : NULL;
    return attributes && strstr(attributes, "optional");
}

// flang maps a copy of a dummy argument's descriptor, which it leaves undefined if the argument is
// absent. What an earlier call left there would be taken for an object.
static bool clear_copy_of_optional(Repair *repair, const MlirOp *map) {
    Mlir *unit = repair->unit;
    const MlirOp *copy = is_map_of_data(map) ? mlir_definer(map, map->operands.items[0]) : NULL;
    if (!copy || !mlir_is(copy, "fir.alloca"))
        return true;
    MlirOps users = mlir_users(unit->arena, copy->parent, copy->result);
    bool is_optional = false;
    vec_each (user, &users)
        is_optional |= stores_optional(*user);
    if (!is_optional)
        return true;
    repair->has_changed = true;
    return mlir_add_before(
        unit, mlir_next(copy), repair->diag,
        snippet(unit, "clear_descriptor", copy->result, copy->result_types.items[0]));
}

static bool is_as_expected(const Repair *repair, const MlirOp *map) {
    static const char *const properties[] = {"map_type", "partial_map", "operandSegmentSizes"};
    for (size_t i = 0; i < COUNT_OF(properties); i++)
        if (!mlir_get(map, properties[i]))
            return false;
    return map->operand_types.count && mapped_type(repair, map);
}

bool map_labels_add(Repair *repair) {
    if (repair->is_for_device)
        return true;
    Arena *arena = repair->unit->arena;
    Labelling labelling = {repair, .arena = arena};
    MlirOps maps = mlir_find_all(arena, repair->unit->module, "omp.map.info");
    vec_each (map, &maps) {
        if (!is_as_expected(repair, *map))
            return fail(repair->diag, "a map lacks its type or its flags");
        (*map)->location = *(*map)->location ? (*map)->location : "loc(unknown)";
    }
    if (!maps.count)
        return true;
    VEC(Mapper *) mappers = {0};
    vec_each (op, mlir_definitions(repair->unit)) {
        if (mlir_is(*op, "fir.global"))
            map_put(arena, &labelling.globals, mlir_get_name(arena, *op, "sym_name"), *op);
        if (!mlir_is(*op, "omp.declare_mapper"))
            continue;
        vec_push(arena, &mappers, arena_new(arena, Mapper));
        (*vec_last(&mappers))->op = *op;
        map_put(arena, &labelling.mappers, mlir_get_name(arena, *op, "sym_name"),
                *vec_last(&mappers));
    }
    vec_each (mapper, &mappers)
        read_mapper(&labelling, *mapper);
    vec_each (mapper, &mappers)
        search_from(*mapper, *mapper);
    vec_each (map, &maps)
        if (!label(&labelling, *map) || !clear_copy_of_optional(repair, *map))
            return false;
    return !labelling.types.count || add_list_of_types(&labelling);
}
