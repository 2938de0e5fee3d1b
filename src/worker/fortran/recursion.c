// Recursion stops with a message where it would overrun the stack.
//
// Any mention of a function counts as a call, since OpenMP's runtime calls what it is handed.
#include "worker/fortran/places.h"
#include "worker/fortran/program.h"

typedef struct {
    LLVMValueRef function, next_instruction;
    unsigned next_operand;
} Visit;

static LLVMValueRef next_callee(Visit *visit) {
    while (visit->next_instruction) {
        if (visit->next_operand == ir_operand_count(visit->next_instruction)) {
            visit->next_instruction = ir_next_instruction(visit->next_instruction);
            visit->next_operand = 0;
            continue;
        }
        LLVMValueRef operand = LLVMGetOperand(visit->next_instruction, visit->next_operand++);
        if (operand && LLVMIsAFunction(operand) && !LLVMIsDeclaration(operand))
            return operand;
    }
    return NULL;
}

// In a search depth first, every cycle leads back to a function that is still open.
Values recursion_find(Worker *worker, const Values *globals) {
    static const char is_open, is_closed;
    Arena *arena = worker->arena;
    Values found = {0};
    Map states = {0};
    VEC(Visit) path = {0};
    vec_each (root, globals) {
        LLVMValueRef callee = LLVMIsAFunction(*root);
        while (callee || path.count) {
            const char *state = callee ? map_get_pointer(&states, callee) : NULL;
            if (!callee) {
                map_put_pointer(arena, &states, path.items[--path.count].function, &is_closed);
            } else if (!state) {
                map_put_pointer(arena, &states, callee, &is_open);
                vec_push(arena, &path, ((Visit){callee, ir_first_instruction(callee), 0}));
            } else if (state == &is_open && !values_contain(&found, callee)) {
                vec_push(arena, &found, callee);
            }
            callee = path.count ? next_callee(vec_last(&path)) : NULL;
        }
    }
    return found;
}

static void insert_at_start(Worker *worker, LLVMValueRef function) {
    LLVMValueRef first = ir_first_instruction(function);
    while (LLVMIsAAllocaInst(first))
        first = LLVMGetNextInstruction(first);
    ir_insert_before(worker->builder, first);
}

static void check_stack(Worker *worker, LLVMValueRef function) {
    Place place = place_of(worker, function);
    LLVMValueRef message =
        text_constant(worker, arena_printf(worker->arena, "recursion in %s has filled a stack of ",
                                           place.file ? place.procedure : "a kernel"));
    insert_at_start(worker, function);
    call_with_place(worker, "__fatweld_check_stack", LLVMVoidTypeInContext(worker->context),
                    &message, 1, place);
}

static void note_stack(Worker *worker, const Values *recursive) {
    Values reaching = {0};
    Map seen = {0};
    vec_each (function, recursive)
        vec_push(worker->arena, &reaching, *function);
    for (size_t i = 0; i < reaching.count; i++)
        each_use (use, reaching.items[i]) {
            LLVMValueRef user = LLVMGetUser(use);
            user = LLVMIsAInstruction(user) ? ir_function_of(user) : user;
            if (!map_get_pointer(&seen, user))
                vec_push(worker->arena, &reaching, user);
            map_put_pointer(worker->arena, &seen, user, user);
        }
    each_function (function, worker->module)
        if (LLVMGetFunctionCallConv(function) == LLVMPTXKernelCallConv &&
            map_get_pointer(&seen, function)) {
            insert_at_start(worker, function);
            ir_call(worker->builder, worker->module, "__fatweld_note_stack",
                    LLVMVoidTypeInContext(worker->context), NULL, 0);
        }
}

void recursion_guard(Program *program) {
    Worker *worker = program->worker;
    Values recursive = recursion_find(worker, &program->reached);
    vec_each (function, &recursive)
        check_stack(worker, *function);
    if (worker->is_for_gpu)
        note_stack(worker, &recursive);
    program->needs.recurses = recursive.count != 0;
}
