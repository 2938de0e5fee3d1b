// What a device cannot run stops the run if it is reached. It does not stop the build, since
// libraries are full of branches that no kernel takes. The link names each such fault that outlasts
// optimisation, with a chain of calls by which a kernel gets there.
#include "base/file.h"
#include "worker/fortran/places.h"
#include "worker/fortran/program.h"

// How kernels reach a procedure.
typedef struct Way Way;
struct Way {
    Place call;        // or the target region, if there is no caller
    const Way *caller; // the way to the procedure that makes the call
};

typedef struct {
    LLVMValueRef function;
    const Way *way;
} Reached;

// Code that the link or a runtime puts between two procedures is no step, and nor is a part that
// flang has outlined.
static const Way *extend(Program *program, const Way *way, LLVMValueRef call, LLVMValueRef callee) {
    Worker *worker = program->worker;
    Place place = place_of(worker, call);
    const char *name = place_of(worker, callee).procedure;
    if (place.file && !(name && text_equal(name, place.procedure))) {
        Way *longer = arena_new(worker->arena, Way);
        *longer = (Way){place, way};
        way = longer;
    }
    if (name && !map_get(&program->ways, name))
        map_put(worker->arena, &program->ways, name, way);
    return way;
}

// Breadth first, so that each chain is a short one.
void faults_note_ways(Program *program) {
    Worker *worker = program->worker;
    SCOPED_ARENA(arena);
    VEC(Reached) reached = {0};
    Map seen = {0};
    each_function (function, worker->module)
        if (ir_is_kernel(function) && strings_contain(&program->roots, ir_name(function))) {
            Way *start = arena_new(worker->arena, Way);
            start->call = place_of(worker, function);
            vec_push(&arena, &reached, (Reached){function, start});
        }
    for (size_t i = 0; i < reached.count; i++)
        each_instruction (instruction, reached.items[i].function)
            for (unsigned k = 0; k < ir_operand_count(instruction); k++) {
                LLVMValueRef callee = LLVMGetOperand(instruction, k);
                if (!LLVMIsAFunction(callee) || LLVMIsDeclaration(callee) ||
                    map_get_pointer(&seen, callee))
                    continue;
                map_put_pointer(&arena, &seen, callee, callee);
                const Way *way = extend(program, reached.items[i].way, instruction, callee);
                vec_push(&arena, &reached, (Reached){callee, way});
            }
}

static const char *describe_way(Program *program, const char *procedure) {
    Arena *arena = program->worker->arena;
    const char *text = "";
    const Way *way = map_get(&program->ways, procedure);
    for (; way && way->caller; way = way->caller)
        text = arena_printf(arena, "%s%s from %s (%s:%u)", text, *text ? "," : "; it is called",
                            way->call.procedure, path_base_name(way->call.file), way->call.line);
    return *text ? arena_printf(arena, "%s, in the target region at line %u", text, way->call.line)
                 : text;
}

void faults_stop_before(Program *program, LLVMValueRef instruction, const char *fault,
                        bool is_worth_warning) {
    Worker *worker = program->worker;
    Arena *arena = worker->arena;
    Place place = place_of(worker, instruction);
    const char *message =
        arena_printf(arena, "%s %s", place.file ? place.procedure : "a kernel", fault);
    LLVMValueRef text = text_constant(worker, message);
    ir_insert_before(worker->builder, instruction);
    ir_annotate_call(call_with_place(worker, "__fatweld_runtime_error",
                                     LLVMVoidTypeInContext(worker->context), &text, 1, place),
                     "noreturn", 0);
    vec_each (known, &program->faults)
        is_worth_warning &= !text_equal(known->text_symbol, ir_name(text));
    if (!is_worth_warning)
        return;
    const char *warning = place.file
                              ? arena_printf(arena, "%s:%u: %s%s", place.file, place.line, message,
                                             describe_way(program, place.procedure))
                              : arena_printf(arena, "%s: %s", worker->job.output_name, message);
    vec_push(arena, &program->faults, (Fault){ir_copy_name(arena, text), warning});
}

static bool has_kernels(const Program *program) {
    each_function (function, program->worker->module)
        if (ir_is_kernel(function))
            return true;
    return program->is_mixed;
}

// A library with no kernel has only code that it offers to other files, whose links judge it.
void faults_warn(const Program *program) {
    Worker *worker = program->worker;
    if (!has_kernels(program))
        return;
    vec_each (fault, &program->faults) {
        LLVMValueRef text = LLVMGetNamedGlobal(worker->module, fault->text_symbol);
        if (text && ir_is_used(text))
            warn(worker->diag, "%s; the run stops if it gets there", fault->warning);
    }
}
