// flang gives a device only the procedures that it sees a kernel call by name. It erases every
// other use of the rest, in binding tables and arguments too, and numbers bindings by what is left.
// So the launcher starts from HLFIR that has them all, declares them device code, and leaves the
// choice to the device link, which sees the whole program.
//
// A type-bound call keeps flang's indirect call, and so its way of passing arguments. Only the
// lookup changes: it becomes a call that tells the link the declared type and the binding.
#include "compile/device_unit.h"

#include "compile/mlir_values.h"
#include "compile/snippets.h"
#include "typeinfo/names.h"

#define DECLARE_TARGET "omp.declare_target"
#define DEVICE_TYPE(type)                                                                          \
    "#omp.declaretarget<device_type = (" type "), capture_clause = (to), automap = false>"
#define TYPE_ADDRESS "!fir.ref<i8>"
#define BINDING_SIGNATURE "(" TYPE_ADDRESS ", " TYPE_ADDRESS ", i64) -> i64"

static const char *symbol_of(const Mlir *unit, const MlirOp *op) {
    const char *name = mlir_get_name(unit->arena, op, "sym_name");
    return name ? name : "";
}

static bool is_declared(const MlirOp *op, const char *device_type) {
    const char *declared = mlir_get(op, DECLARE_TARGET);
    return declared && strstr(declared, device_type);
}

static bool is_declared_for_device(const MlirOp *op) {
    return is_declared(op, "(any)") || is_declared(op, "(nohost)");
}

static bool holds(const MlirOp *function, const char *prefix) {
    SCOPED_ARENA(arena);
    MlirOps ops = mlir_find_all(&arena, function, NULL);
    vec_each (op, &ops)
        if (text_starts_with((*op)->name, prefix))
            return true;
    return false;
}

static bool has_kernel(const MlirOp *function) {
    SCOPED_ARENA(arena);
    return mlir_find_all(&arena, function, "omp.target").count != 0;
}

bool device_unit_has_entries(const Mlir *host) {
    vec_each (op, mlir_definitions(host))
        if (mlir_is(*op, "fir.global") ? mlir_get(*op, DECLARE_TARGET) != NULL : has_kernel(*op))
            return true;
    return false;
}

static void note_addresses(const Mlir *host, const MlirOp *definition, Map *seen, Strings *list) {
    MlirOps addresses = mlir_find_all(host->arena, definition, "fir.address_of");
    vec_each (op, &addresses) {
        const char *name = mlir_get_name(host->arena, *op, "symbol");
        bool is_procedure = (*op)->result && (*op)->result_types.items[0][0] == '(';
        if (name && is_procedure && !map_get(seen, name)) {
            map_put(host->arena, seen, name, name);
            vec_push(host->arena, list, name);
        }
    }
}

void device_unit_note_facts(const Mlir *host, UnitFacts *facts) {
    Map seen = {0};
    facts->has_entries = device_unit_has_entries(host);
    vec_each (op, mlir_definitions(host)) {
        const char *name = symbol_of(host, *op);
        if (mlir_is(*op, "fir.type_info") && mlir_get(*op, "abstract"))
            vec_push(host->arena, &facts->abstract_types, descriptor_of_type(host->arena, name));
        if (mlir_is(*op, "func.func") && mlir_has_body(*op) && is_declared_for_device(*op))
            vec_push(host->arena, &facts->declared, name);
        if (type_info_kind(name) != TYPE_INFO_BINDINGS)
            note_addresses(host, *op, &seen, &facts->pointed_at);
    }
}

static bool describes_type(const Mlir *unit, const MlirOp *op) {
    return mlir_is(op, "fir.type_info") ||
           (mlir_is(op, "fir.global") && type_info_kind(symbol_of(unit, op)));
}

void device_unit_complete(Mlir *device, const Mlir *host) {
    MlirOps *definitions = mlir_definitions(device), kept = {0};
    Map symbols = {0};
    vec_each (op, definitions)
        if (!describes_type(device, *op)) {
            vec_push(device->arena, &kept, *op);
            map_put(device->arena, &symbols, symbol_of(device, *op), *op);
        }
    vec_each (op, mlir_definitions(host))
        if (!map_get(&symbols, symbol_of(host, *op))) {
            (*op)->parent = device->module;
            vec_push(device->arena, &kept, *op);
        }
    *definitions = kept;
}

static void drop_body(Mlir *unit, MlirOp *function) {
    function->regions.items[0].count = 0;
    mlir_set(unit->arena, &function->properties, "sym_visibility", "\"private\"");
    mlir_set(unit->arena, &function->attributes, "llvm.linkage", NULL);
    mlir_set(unit->arena, &function->attributes, DECLARE_TARGET, NULL);
}

static bool keeps_body(const Mlir *unit, const MlirOp *function, Keep keep) {
    if (is_declared_for_device(function))
        return true;
    const char *name = symbol_of(unit, function);
    if (text_equal(name, "main") || text_equal(name, "_QQmain") || is_declared(function, "(host)"))
        return false;
    return keep != KEEP_DECLARED && !holds(function, keep == KEEP_ALL ? "omp.target" : "omp.");
}

// flang takes the kernels out of a procedure that is declared for the host, and then deletes it. So
// nothing else may refer to it.
static MlirOp *stand_in_for(Mlir *unit, const MlirOp *function) {
    MlirOp *declaration = arena_new(unit->arena, MlirOp);
    *declaration = (MlirOp){"func.func", .location = function->location, .parent = unit->module};
    vec_push(unit->arena, &declaration->regions, (MlirRegion){0});
    mlir_set(unit->arena, &declaration->properties, "function_type",
             mlir_get(function, "function_type"));
    mlir_set(unit->arena, &declaration->properties, "sym_name",
             arena_printf(unit->arena, "\"%s" HOST_ONLY_SUFFIX "\"", symbol_of(unit, function)));
    drop_body(unit, declaration);
    return declaration;
}

static void refer_to_stand_ins(Mlir *unit, const Map *stand_ins) {
    static const char *const references[] = {"callee", "symbol", "proc"};
    MlirOps ops = mlir_find_all(unit->arena, unit->module, NULL);
    vec_each (op, &ops) {
        const char *host = mlir_get_name(unit->arena, *op, "fir.host_symbol");
        if (host && map_get(stand_ins, host))
            mlir_set(unit->arena, &(*op)->attributes, "fir.host_symbol", NULL);
        vec_each (property, &(*op)->properties) {
            const MlirOp *stand_in =
                text_is_one_of(property->name, references)
                    ? map_get(stand_ins, mlir_get_name(unit->arena, *op, property->name))
                    : NULL;
            if (stand_in)
                property->value = arena_printf(unit->arena, "@%s", mlir_get(stand_in, "sym_name"));
        }
    }
}

static void choose_procedures(Mlir *unit, Keep keep) {
    MlirOps *definitions = mlir_definitions(unit);
    Map stand_ins = {0};
    for (size_t i = 0, count = definitions->count; i < count; i++) {
        MlirOp *op = definitions->items[i];
        if (!mlir_is(op, "func.func") || !op->regions.count || is_declared_for_device(op))
            continue;
        if (has_kernel(op)) {
            mlir_set(unit->arena, &op->attributes, DECLARE_TARGET, DEVICE_TYPE("host"));
            // Or else flang would drop an internal procedure, which nothing calls now, too soon.
            mlir_set(unit->arena, &op->properties, "sym_visibility", NULL);
            vec_push(unit->arena, definitions, stand_in_for(unit, op));
            map_put(unit->arena, &stand_ins, symbol_of(unit, op), *vec_last(definitions));
        } else if (mlir_has_body(op) && keeps_body(unit, op, keep)) {
            mlir_set(unit->arena, &op->attributes, DECLARE_TARGET, DEVICE_TYPE("any"));
        } else {
            drop_body(unit, op);
        }
    }
    if (stand_ins.count)
        refer_to_stand_ins(unit, &stand_ins);
}

static bool declare(Mlir *unit, const char *name, const char *signature, Diag *diag) {
    return mlir_add_before(unit, mlir_definitions(unit)->items[0], diag,
                           snippet(unit, "declaration", name, signature));
}

static bool find_binding(const Mlir *unit, const Map *tables, const MlirOp *call, size_t *number,
                         Diag *diag) {
    const char *type = call->operands.count ? mlir_derived_name(unit, call->operand_types.items[0])
                                            : NULL,
               *binding = mlir_get(call, "method");
    if (mlir_find_binding(unit->arena, type ? map_get(tables, type) : NULL, call, number))
        return true;
    return fail(diag, "no table has binding %s of %s", binding ? binding : "(unnamed)",
                type ? type : "a call's object");
}

// The first operand is the object, and the rest are the arguments.
static bool rewrite_call(Mlir *unit, const Map *tables, MlirOp *call, Strings *lookups,
                         Diag *diag) {
    size_t number;
    if (!find_binding(unit, tables, call, &number, diag))
        return false;
    Arena *arena = unit->arena;
    // The name of a private binding starts with that of its type.
    const char *binding = mlir_get_name(arena, call, "method"), *dot = strrchr(binding, '.');
    vec_push(arena, lookups, arena_printf(arena, BINDING_PREFIX "%s", dot ? dot + 1 : binding));
    const char *object_type = call->operand_types.items[0], *v = mlir_new_value(unit),
               *declared = mlir_derived_alias(unit, object_type);
    Strings arguments = {.items = call->operand_types.items + 1, .count = call->operands.count - 1};
    const char *signature =
        arena_printf(arena, "(%s) -> (%s)", strings_join(arena, &arguments, ", "),
                     strings_join(arena, &call->result_types, ", "));
    if (!mlir_add_before(unit, call, diag,
                         snippet(unit, "binding_lookup", v, signature, call->operands.items[0],
                                 object_type, declared, arena_printf(arena, "%zu", number),
                                 *vec_last(lookups))))
        return false;
    const char *procedure_attributes = mlir_get(call, "procedure_attrs");
    call->name = "fir.call";
    call->operands.items[0] = v;
    call->operand_types.items[0] = signature;
    call->properties.count = 0;
    mlir_set(arena, &call->properties, "procedure_attrs", procedure_attributes);
    return true;
}

// A type-bound call of another form would be missed.
static bool knows_every_call(const Mlir *unit, Diag *diag) {
    SCOPED_ARENA(arena);
    MlirOps ops = mlir_find_all(&arena, unit->module, NULL);
    vec_each (op, &ops)
        if (mlir_get(*op, "method") && !mlir_is(*op, "fir.dispatch") &&
            !mlir_is(*op, "fir.dt_entry"))
            return fail(diag, "it names a binding in %s", (*op)->name);
    return true;
}

static bool rewrite_calls(Mlir *unit, Diag *diag) {
    if (!knows_every_call(unit, diag))
        return false;
    MlirOps calls = mlir_find_all(unit->arena, unit->module, "fir.dispatch");
    if (!calls.count)
        return true;
    Map tables = {0};
    vec_each (op, mlir_definitions(unit))
        if (mlir_is(*op, "fir.type_info"))
            map_put(unit->arena, &tables, symbol_of(unit, *op), *op);
    Strings lookups = {0};
    vec_each (call, &calls)
        if (!rewrite_call(unit, &tables, *call, &lookups, diag))
            return false;
    strings_sort(&lookups);
    vec_each (name, &lookups)
        if ((name == lookups.items || !text_equal(*name, name[-1])) &&
            !declare(unit, *name, BINDING_SIGNATURE, diag))
            return false;
    return true;
}

// flang asks its runtime about each CLASS IS, and gives it the whole descriptor. Where the type is
// in that depends on the rank, which only HLFIR knows.
static bool announce_selectors(Mlir *unit, Diag *diag) {
    MlirOps selects = mlir_find_all(unit->arena, unit->module, "fir.select_type");
    bool has_any = false;
    vec_each (entry, &selects) {
        const MlirOp *select = *entry;
        const char *cases = mlir_get(select, "case_tags");
        if (!cases || !strstr(cases, "class_is") || !select->operands.count ||
            !text_starts_with(select->operand_types.items[0], "!fir.class<"))
            continue;
        if (!mlir_add_before(unit, select, diag,
                             snippet(unit, "announce_selector", select->operands.items[0],
                                     select->operand_types.items[0], SELECTOR_SYMBOL)))
            return false;
        has_any = true;
    }
    return !has_any || declare(unit, SELECTOR_SYMBOL, "(" TYPE_ADDRESS ") -> ()", diag);
}

// The front end ran for the host, so that the unit may have every kind and module that it has
// there.
static void retarget(Mlir *unit, const DeviceTarget *target) {
    static const char *const of_host[] = {"dlti.dl_spec", "llvm.data_layout", "fir.target_cpu",
                                          "fir.tune_cpu", "fir.target_features"};
    Arena *arena = unit->arena;
    MlirAttributes *attributes = &unit->module->attributes;
    const char *triple = arena_printf(arena, "\"%s\"", target->triple),
               *old_triple = mlir_get(unit->module, "llvm.target_triple");
    for (size_t i = 0; i < COUNT_OF(of_host); i++)
        if (!old_triple || !text_equal(triple, old_triple))
            mlir_set(arena, attributes, of_host[i], NULL);
    mlir_set(arena, attributes, "llvm.target_triple", triple);
    mlir_set(arena, attributes, "omp.is_target_device", "true");
    mlir_set(arena, attributes, "omp.is_gpu",
             text_starts_with(target->triple, "nvptx") ? "true" : "false");
    mlir_set(arena, attributes, "omp.target_triples", "[]");
    mlir_set(arena, attributes, "omp.host_ir_filepath",
             target->host_bitcode ? mlir_quote(arena, target->host_bitcode) : NULL);
}

bool device_unit_make(Mlir *unit, const DeviceTarget *target, Diag *diag) {
    retarget(unit, target);
    choose_procedures(unit, target->keep);
    return rewrite_calls(unit, diag) && announce_selectors(unit, diag);
}
