// Procedures whose address is taken: arguments, procedure pointers and finalisers. Each such use
// gets the procedure's identity, which keeps no code alive. A call through it becomes a test
// (calls.c).
//
// For an internal procedure that uses its host's variables, flang writes a few instructions on the
// stack, which a GPU cannot run. Here that room holds a closure instead: the identity, and the
// address of those variables. The top bit of a pointer tells that it leads to a closure.
#include "worker/fortran/program.h"

typedef struct {
    LLVMValueRef call;
    unsigned operand;
} Operand;

static void note_pointed_at(Program *program, LLVMValueRef procedure) {
    Arena *arena = program->worker->arena;
    if (!procedure || map_get(&program->is_pointed_at, ir_name(procedure)))
        return;
    const char *name = ir_copy_name(arena, procedure);
    map_put(arena, &program->is_pointed_at, name, name);
    vec_push(arena, &program->procedure_numbers.symbols, name);
}

// Native code, and OpenMP's runtime, which is linked later, call what they are given.
static bool needs_real_address(const Program *program, LLVMValueRef user) {
    LLVMValueRef callee = ir_direct_callee(user);
    if (!callee || !LLVMIsDeclaration(callee))
        return false;
    const char *name = ir_name(callee);
    return text_starts_with(name, "__kmpc_") || map_get(&program->provided, name) ||
           (!program->worker->is_for_gpu && text_starts_with(name, "_FortranA") &&
            !libraries_define(program, name));
}

static void give_identity(Program *program, LLVMValueRef function) {
    SCOPED_ARENA(arena);
    VEC(Operand) kept = {0};
    LLVMValueRef pin = NULL;
    bool is_taken = false;
    each_use (use, function) {
        LLVMValueRef user = LLVMGetUser(use);
        unsigned operand = LLVMIsACallInst(user) ? ir_operand_number(use) : 0;
        if (LLVMIsACallInst(user) &&
            (operand == ir_operand_count(user) - 1 || needs_real_address(program, user)))
            vec_push(&arena, &kept, (Operand){user, operand});
        else if (LLVMIsAGlobalVariable(user) && pin_target(&arena, ir_name(user)))
            pin = user;
        else if (LLVMIsAGlobalAlias(user) || ir_is_only_listed(user))
            return;
        else
            is_taken |= !LLVMIsAConstant(user) || LLVMIsAGlobalValue(user) || ir_is_used(user);
    }
    if (!is_taken)
        return;
    note_pointed_at(program, function);
    LLVMReplaceAllUsesWith(function, identity_of(program, ir_name(function)));
    vec_each (use, &kept)
        LLVMSetOperand(use->call, use->operand, function);
    if (pin)
        LLVMSetInitializer(pin, function);
}

void pointers_give_identities(Program *program) {
    if (program->is_mixed)
        return;
    vec_each (name, &program->facts.pointed_at)
        note_pointed_at(program, program_procedure(program, *name));
    vec_each (name, &program->worker->job.pointed_at)
        note_pointed_at(program, program_procedure(program, *name));
    each_function (function, program->worker->module)
        if (!ir_is_llvm_own(function) && !ir_is_kernel(function))
            give_identity(program, function);
}

void pointers_make_closures(Program *program) {
    Worker *worker = program->worker;
    LLVMBuilderRef builder = worker->builder;
    LLVMTypeRef word = LLVMInt64TypeInContext(worker->context);
    SCOPED_ARENA(arena);
    Values makers = ir_calls_of(&arena, worker->module, "llvm.init.trampoline"),
           takers = ir_calls_of(&arena, worker->module, "llvm.adjust.trampoline");
    vec_each (call, &makers) {
        LLVMValueRef room = LLVMGetOperand(*call, 0), procedure = LLVMGetOperand(*call, 1);
        const char *name = ir_copy_name(worker->arena, procedure);
        map_put(worker->arena, &program->is_closure, name, name);
        note_pointed_at(program, procedure);
        if (LLVMIsAAllocaInst(room))
            LLVMSetAlignment(room, POINTER_SIZE);
        ir_insert_before(builder, *call);
        LLVMBuildStore(builder, identity_of(program, name), room);
        LLVMBuildStore(builder, LLVMGetOperand(*call, 2), ir_offset(builder, room, POINTER_SIZE));
        LLVMInstructionEraseFromParent(*call);
    }
    vec_each (call, &takers) {
        ir_insert_before(builder, *call);
        LLVMValueRef address = LLVMBuildPtrToInt(builder, LLVMGetOperand(*call, 0), word, "");
        ir_replace(*call, LLVMBuildIntToPtr(builder,
                                            LLVMBuildOr(builder, address,
                                                        LLVMConstInt(word, CLOSURE_BIT, false), ""),
                                            LLVMTypeOf(*call), ""));
    }
}
