// The listing indents each scope, and puts a scope's symbols before the scopes inside it:
//
//     Module scope: tools size=0 ...
//       Subprogram scope: fill size=56 ...
//         fill (Subroutine): HostAssoc => fill, PURE (Subroutine): Subprogram (REAL(4) a,REAL(4) b)
//         a, INTENT(OUT) size=48 offset=0: ObjectEntity dummy type: REAL(4) shape: :
#include "compile/intents.h"

#include "base/file.h"
#include "base/process.h"
#include "compile/mlir_values.h"
#include "compile/step.h"

static const char *first_word(Arena *arena, const char *text) {
    return text ? arena_printf(arena, "%.*s", (int)strcspn(text, " ,:"), text) : "";
}

// Each name ends an item of the list, and the types before them have commas of their own.
static Strings argument_names(Arena *arena, const char *list) {
    Strings names = {0};
    const char *name = list;
    for (int depth = 1; list && *list && depth; list++) {
        depth += (*list == '(') - (*list == ')');
        if (depth == 0 || (depth == 1 && *list == ','))
            vec_push(arena, &names, arena_printf(arena, "%.*s", (int)(list - name), name));
        if (*list == ' ' || *list == ',')
            name = list + 1;
    }
    return names;
}

// A scope's own line has its arguments, and shows if its symbol is not the one that its place
// gives.
static void note_symbol(Arena *arena, Interface *interface, const char *scope, const char *line) {
    const char *name = first_word(arena, line), *details = text_after_first(line, ": Subprogram ");
    if (strstr(line, "INTENT(OUT)") && strstr(line, "ObjectEntity dummy"))
        vec_push(arena, &interface->outputs, name);
    if (!details || !text_equal(name, scope))
        return;
    interface->arguments = argument_names(arena, text_after_first(details, "("));
    if (strstr(details, "bindName:"))
        interface->symbol = first_word(arena, text_after_first(details, "bindName:"));
    else if (strstr(line, ", EXTERNAL"))
        interface->symbol = arena_printf(arena, "_QP%s", name);
}

// What a scope adds to the symbols inside it, as in _QMtoolsFworkPfill.
static const char *symbol_part(Arena *arena, const char *line, const char *name, size_t depth) {
    if (text_starts_with(line, "Module "))
        return arena_printf(arena, "%s%s", depth == 1 ? "M" : "S", name);
    if (text_starts_with(line, "Subprogram "))
        return arena_printf(arena, "F%s", name);
    return text_starts_with(line, "MainProgram ") ? "F" : "";
}

static void read_listing(Intents *intents, const char *listing) {
    Arena *arena = intents->arena;
    Strings lines = strings_split(arena, listing, "\n"), parts = {0};
    const char *procedure = NULL;
    vec_each (indented, &lines) {
        size_t indent = strspn(*indented, " "), depth = indent / 2;
        const char *line = *indented + indent,
                   *scope = text_after(line + strcspn(line, " "), " scope: ");
        if (!scope && procedure)
            note_symbol(arena, vec_last(&intents->interfaces), procedure, line);
        if (!scope || depth > parts.count)
            continue;
        const char *name = first_word(arena, scope);
        parts.count = depth;
        procedure = text_starts_with(line, "Subprogram ") ? name : NULL;
        if (procedure) {
            Interface interface = {
                .symbol = arena_printf(arena, "_Q%sP%s", strings_join(arena, &parts, ""), name)};
            vec_push(arena, &intents->interfaces, interface);
        }
        vec_push(arena, &parts, symbol_part(arena, line, name, depth));
    }
}

bool intents_load(Intents *intents, Diag *diag) {
    if (intents->is_loaded)
        return true;
    Arena *arena = intents->arena;
    Strings step = step_without(arena, intents->step, "-save-temps", 0);
    Command command = {.args = step_with_output(arena, &step, "-fdebug-dump-symbols", "/dev/null"),
                       .stdout_path = scratch_path(intents->scratch, "symbols"),
                       .stderr_path = "/dev/null",
                       .purpose = "flang, to a list of symbols"};
    int status;
    Bytes listing;
    if (!process_run(&command, &status, diag) ||
        !file_read(arena, command.stdout_path, &listing, diag))
        return false;
    if (status != 0)
        return fail(diag, "it cannot list the unit's symbols");
    read_listing(intents, bytes_to_string(arena, listing));
    intents->is_loaded = true;
    return true;
}

// An override has the intents of the binding that it replaces, so the declared type's will do.
static const char *bound_procedure(const Mlir *unit, const MlirOp *call) {
    const char *type = mlir_derived_name(unit, call->operand_types.items[0]);
    const MlirOp *table = type ? mlir_symbol(unit, type) : NULL;
    const MlirOp *entry = mlir_find_binding(unit->arena, table, call, &(size_t){0});
    return entry ? mlir_get_name(unit->arena, entry, "proc") : NULL;
}

bool intents_is_output(const Intents *intents, const Mlir *unit, const MlirOp *call,
                       const char *address) {
    bool is_bound = mlir_is(call, "fir.dispatch"); // the object comes before the arguments
    const char *symbol =
        is_bound ? bound_procedure(unit, call) : mlir_get_name(unit->arena, call, "callee");
    vec_each (interface, &intents->interfaces) {
        if (!symbol || !text_equal(interface->symbol, symbol))
            continue;
        for (size_t i = 0; i < interface->arguments.count && i + is_bound < call->operands.count;
             i++)
            if (mlir_names(call->operands.items[i + is_bound], address) &&
                strings_contain(&interface->outputs, interface->arguments.items[i]))
                return true;
    }
    return false;
}
