// A saved local is private to its object, and the host's optimiser may split it or drop it. So one
// that device code may use is made external. A table that nothing in the unit can change is not:
// each side then has its own, and LLVM takes it for a constant.
//
// flang hands a region a copy of each scalar that it names, even one that is declare target in
// another unit, or that a procedure which the region calls uses too. Only the link can tell, so
// the region asks it which to use.
#include "compile/variables.h"

#include "abi/variables.h"
#include "compile/mlir_values.h"
#include "compile/snippets.h"
#include "typeinfo/names.h"

#include <inttypes.h>

#define DECLARE_TARGET "omp.declare_target"

typedef struct {
    const char *symbol;
    MlirOp *global;
    bool may_change, may_be_used_on_device, is_threadprivate;
} Static;

typedef struct {
    const Mlir *unit;
    VEC(Static *) all;
    Map by_symbol;
    VariableFacts members; // as procedures declare them
} Statics;

static bool has_in(const MlirOp *op, const char *attribute, const char *text) {
    const char *value = mlir_get(op, attribute);
    return value && strstr(value, text);
}

static bool is_descriptor_type(const char *type) {
    return text_starts_with(type, "!fir.box<") || text_starts_with(type, "!fir.class<");
}

static unsigned flags_of_type(const Mlir *unit, const char *type) {
    if (is_descriptor_type(type))
        return VARIABLE_IS_DESCRIPTOR;
    const char *spelling = strstr(type, "!fir.boxproc") ? NULL : mlir_derived_spelling(unit, type);
    if (!spelling)
        return 0;
    bool has_parts = strstr(spelling, "!fir.box<") || strstr(spelling, "!fir.class<");
    return (has_parts ? VARIABLE_HAS_PARTS : 0) |
           (text_starts_with(type, "!fir.array") ? 0 : VARIABLE_IS_COMPOUND);
}

static VariableFact fact_of(const Mlir *unit, const Static *variable, const char *type) {
    VariableFact fact = {variable->symbol, .type = "", .flags = flags_of_type(unit, type)};
    if (fact.flags & VARIABLE_HAS_PARTS)
        fact.type = descriptor_of_type(unit->arena, mlir_derived_name(unit, type));
    return fact;
}

// A member of COMMON, or of an EQUIVALENCE, has its block as its last operand.
static void note_declaration(Statics *statics, const Static *variable, const MlirOp *declaration) {
    const char *reference = declaration->operand_types.items[0], *type = strchr(reference, '<'),
               *offset = mlir_get(declaration, "storage_offset");
    bool is_member = offset && has_in(declaration, "operandSegmentSizes", "1>"),
         is_target = has_in(declaration, "fortran_attrs", "target");
    if (!type || (!is_member && !is_target))
        return;
    VariableFact fact = fact_of(statics->unit, variable, type + 1);
    fact.flags |= is_target ? VARIABLE_IS_TARGET : 0;
    if (is_member) {
        fact.offset = mlir_take_number(&offset);
        fact.size = mlir_size_of_type(type + 1);
    }
    vec_push(statics->unit->arena, &statics->members, fact);
}

static bool only_reads(const MlirOp *op, size_t operand) {
    static const char *const readers[] = {
        "fir.load",     "hlfir.as_expr", "hlfir.sum",    "hlfir.product",     "hlfir.maxval",
        "hlfir.minval", "hlfir.any",     "hlfir.matmul", "hlfir.dot_product", "hlfir.all"};
    return text_is_one_of(op->name, readers) || (mlir_is(op, "hlfir.assign") && operand == 0);
}

static bool gives_part_of_operand(const MlirOp *op) {
    static const char *const names[] = {"hlfir.declare", "hlfir.designate", "fir.coordinate_of",
                                        "fir.convert"};
    return op->result && text_is_one_of(op->name, names);
}

static void follow_addresses(Statics *statics, const MlirOp *definition) {
    SCOPED_ARENA(arena);
    Map origins = {0};
    bool is_for_device = !has_in(definition, "sym_name", "_QQmain") &&
                         !mlir_find_all(&arena, definition, "omp.target").count;
    MlirOps ops = mlir_find_all(&arena, definition, NULL);
    vec_each (entry, &ops) {
        const MlirOp *op = *entry;
        Static *origin = NULL;
        if (mlir_is(op, "fir.address_of") && mlir_get(op, "symbol"))
            origin = map_get(&statics->by_symbol, mlir_get_name(&arena, op, "symbol"));
        for (size_t i = 0; origins.count && i < op->operands.count; i++) {
            const char *operand = op->operands.items[i];
            Static *used = map_get(&origins, arena_strndup(&arena, operand, strcspn(operand, "#")));
            if (used && mlir_is(op, "omp.threadprivate"))
                used->is_threadprivate = true;
            if (used && gives_part_of_operand(op))
                origin = used;
            else if (used && !only_reads(op, i))
                used->may_change = true;
        }
        if (!origin)
            continue;
        origin->may_be_used_on_device |= is_for_device;
        map_put(&arena, &origins, op->result, origin);
        if (mlir_is(op, "hlfir.declare"))
            note_declaration(statics, origin, op);
    }
}

static Statics find_statics(const Mlir *unit) {
    Statics statics = {.unit = unit};
    vec_each (op, mlir_definitions(unit)) {
        if (!mlir_is(*op, "fir.global") || mlir_get(*op, "constant") || !mlir_get(*op, "type"))
            continue;
        Static *variable = arena_new(unit->arena, Static);
        *variable = (Static){mlir_get_name(unit->arena, *op, "sym_name"), .global = *op};
        if (!variable->symbol || strchr(variable->symbol, '.') ||
            text_starts_with(variable->symbol, "_QQ"))
            continue; // the compiler's own
        variable->may_change = flags_of_type(unit, mlir_get(*op, "type")) &
                               (VARIABLE_IS_DESCRIPTOR | VARIABLE_HAS_PARTS);
        vec_push(unit->arena, &statics.all, variable);
        map_put(unit->arena, &statics.by_symbol, variable->symbol, variable);
    }
    vec_each (op, mlir_definitions(unit))
        if (statics.all.count)
            follow_addresses(&statics, *op);
    return statics;
}

static bool is_local(const Static *variable) {
    return has_in(variable->global, "linkName", "internal");
}

static unsigned flags_of_directive(const Static *variable) {
    if (!mlir_get(variable->global, DECLARE_TARGET) ||
        has_in(variable->global, DECLARE_TARGET, "(host)"))
        return 0;
    return has_in(variable->global, DECLARE_TARGET, "(link)") ? VARIABLE_IS_LINK
                                                              : VARIABLE_IS_DECLARED;
}

static bool is_shared(const Static *variable) {
    return !is_local(variable) || flags_of_directive(variable) ||
           (variable->may_change && variable->may_be_used_on_device);
}

void variables_note_facts(const Mlir *host, UnitFacts *facts) {
    Statics statics = find_statics(host);
    vec_each (entry, &statics.all) {
        VariableFact fact = fact_of(host, *entry, mlir_get((*entry)->global, "type"));
        fact.flags |= flags_of_directive(*entry) |
                      (mlir_get((*entry)->global, "target") ? VARIABLE_IS_TARGET : 0);
        vec_push(host->arena, &statics.members, fact);
    }
    Map seen = {0};
    vec_each (fact, &statics.members) {
        const Static *variable = map_get(&statics.by_symbol, fact->symbol);
        fact->flags |= variable->is_threadprivate ? VARIABLE_IS_THREADPRIVATE : 0;
        const char *key = arena_printf(host->arena, "%s %" PRIu64 " %" PRIu64 " %u", fact->symbol,
                                       fact->offset, fact->size, fact->flags);
        if (!map_get(&seen, key) && is_shared(variable))
            vec_push(host->arena, &facts->variables, *fact);
        map_put(host->arena, &seen, key, key);
    }
}

// The runtime walks an object by its type info, which the host's optimiser drops if it is unused.
static bool keep_type_info(Repair *repair, const Static *variable) {
    const char *type = mlir_derived_alias(repair->unit, mlir_get(variable->global, "type"));
    repair->has_changed = true;
    return mlir_add_before(repair->unit, variable->global, repair->diag,
                           snippet(repair->unit, "use_of_type_info", variable->symbol, type));
}

// A `link` variable becomes an ordinary one, which is all that other units take it for. A map then
// makes it resident, as OpenMP asks.
static bool mend_definition(Repair *repair, const Static *variable) {
    Arena *arena = repair->unit->arena;
    MlirOp *global = variable->global;
    unsigned directive = flags_of_directive(variable);
    if (!is_shared(variable) || directive == VARIABLE_IS_DECLARED)
        return true;
    repair->has_changed |= directive || is_local(variable);
    if (directive)
        mlir_set(arena, &global->attributes, DECLARE_TARGET, NULL);
    if (is_local(variable))
        mlir_set(arena, &global->properties, "linkName", NULL);
    return repair->is_for_device || !mlir_has_body(global) ||
           !(flags_of_type(repair->unit, mlir_get(global, "type")) & VARIABLE_HAS_PARTS) ||
           keep_type_info(repair, variable);
}

// The operation that takes the address of the scalar's storage, if that is static.
static const MlirOp *storage_of(const MlirOp *map, uint64_t *offset) {
    const MlirOp *op = mlir_definer(map, map->operands.items[0]);
    for (*offset = 0; op && mlir_is(op, "hlfir.declare");) {
        const char *text = mlir_get(op, "storage_offset");
        bool is_member = text && has_in(op, "operandSegmentSizes", "1>");
        *offset = is_member ? mlir_take_number(&text) : 0;
        op = mlir_definer(op, is_member ? *vec_last(&op->operands) : op->operands.items[0]);
    }
    return op && mlir_is(op, "fir.address_of") ? op : NULL;
}

static bool ask_link(Repair *repair, MlirBlock *body, MlirArgument *copy, const char *symbol,
                     uint64_t offset) {
    Mlir *unit = repair->unit;
    const char *v = mlir_new_value(unit), *used = copy->name,
               *function = arena_printf(unit->arena, COPY_OR_VARIABLE_PREFIX "%s", symbol);
    copy->name = v;
    if (!mlir_symbol(unit, function) &&
        !mlir_add_before(
            unit, mlir_definitions(unit)->items[0], repair->diag,
            snippet(unit, "declaration", function, "(!fir.ref<i8>, i64) -> !fir.ref<i8>")))
        return false;
    return mlir_add_before(unit, body->ops.items[0], repair->diag,
                           snippet(unit, "copy_or_variable", used, v, copy->type,
                                   arena_printf(unit->arena, "%" PRIu64, offset), function));
}

static bool mend_copies(Repair *repair, const Statics *statics, const MlirOp *region) {
    Arena *arena = repair->unit->arena;
    Strings groups = mlir_get_list(arena, region, "operandSegmentSizes");
    MlirBlock *body = mlir_entry(region);
    const TargetGroups *known = &repair->flang->target_groups;
    if (groups.count != known->count || !body)
        return fail(repair->diag, "a target region has other operands than expected");
    size_t operand = 0, argument = 0;
    for (size_t group = 0; group < known->maps; group++) {
        size_t count = mlir_take_number(&groups.items[group]);
        operand += count;
        if (group == known->device_addresses || group == known->host_evaluated ||
            group == known->in_reductions)
            argument += count;
    }
    for (size_t left = mlir_take_number(&groups.items[known->maps]);
         left && operand < region->operands.count && argument < body->arguments.count;
         left--, operand++, argument++) {
        const MlirOp *map = mlir_definer(region, region->operands.items[operand]);
        uint64_t offset;
        const MlirOp *storage = map && is_passed_by_value(map) ? storage_of(map, &offset) : NULL;
        const Static *variable =
            storage ? map_get(&statics->by_symbol, mlir_get_name(arena, storage, "symbol")) : NULL;
        if (variable && is_shared(variable) &&
            !ask_link(repair, body, &body->arguments.items[argument], variable->symbol, offset))
            return false;
    }
    return true;
}

// Both sides go by what the host's code does with a variable.
bool repair_static_variables(Repair *repair) {
    Statics statics = find_statics(repair->host);
    MlirOps regions = mlir_find_all(repair->unit->arena, repair->unit->module, "omp.target");
    vec_each (region, &regions)
        if (repair->is_for_device && !mend_copies(repair, &statics, *region))
            return false;
    MlirOps globals = mlir_find_all(repair->unit->arena, repair->unit->module, "fir.global");
    vec_each (global, &globals) {
        const char *symbol = mlir_get_name(repair->unit->arena, *global, "sym_name");
        const Static *known = symbol ? map_get(&statics.by_symbol, symbol) : NULL;
        Static variable = known ? *known : (Static){0};
        variable.global = *global;
        if (known && !mend_definition(repair, &variable))
            return false;
    }
    return true;
}
