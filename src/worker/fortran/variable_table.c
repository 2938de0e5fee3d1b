// After optimisation: reports which variables each kernel still reaches, and has the code load
// their addresses from the image's VariableTable.
#include "device/protocol.h"
#include "worker/fortran/constants.h"
#include "worker/fortran/variables.h"

enum {
    HAS_DESCRIPTORS = VARIABLE_IS_DESCRIPTOR | VARIABLE_HAS_PARTS,
};

typedef struct {
    Program *program;
    LLVMValueRef table; // a declaration
    size_t count;       // of the variables in it
    Values places;      // the words of each VariablePlace
    Values allocating;  // kernels
} Tabling;

static size_t number_of(Tabling *tabling, Variable *variable) {
    Arena *arena = tabling->program->worker->arena;
    if (variable->number)
        return variable->number - 1;
    for (Variable *member = variable->first; member; member = member->next) {
        const VariableFact *fact = &member->fact;
        member->number = ++tabling->count;
        report_json(REPORT_HOST_VARIABLE,
                    json_pack("[oooIIiI]", json_of_exact_text(variable_name(arena, fact->symbol)),
                              json_of_exact_text(fact->symbol), json_of_exact_text(fact->type),
                              (json_int_t)fact->offset, (json_int_t)fact->size, (int)fact->flags,
                              (json_int_t)member->storage_size));
    }
    return variable->number - 1;
}

static bool block_may_be_written(Program *program, const Reach *reach, const Variable *first) {
    for (const Variable *member = first; member; member = member->next) {
        LLVMValueRef global = LLVMGetNamedGlobal(program->worker->module, member->declaration);
        if (global && reach_may_write(reach, global, member->fact.flags & HAS_DESCRIPTORS))
            return true;
    }
    return false;
}

// The CPU device has parts of Fortran's runtime as native code.
static bool uses_heap(const Program *program, const Reach *reach) {
    vec_each (global, &reach->globals) {
        const char *name = ir_name(*global);
        if (text_equal(name, "malloc") || text_equal(name, "free") ||
            (!program->worker->is_for_gpu && text_starts_with(name, "_FortranA")))
            return true;
    }
    return false;
}

// Old programs run from one member of a COMMON block into the next, so a kernel gets all of it.
static void report_kernel(Tabling *tabling, LLVMValueRef kernel) {
    Program *program = tabling->program;
    SCOPED_ARENA(arena);
    Reach reach = reach_of_kernel(program, &arena, kernel);
    json_t *uses = json_owned(&arena, json_array());
    Map seen = {0};
    bool writes_descriptors = false;
    vec_each (global, &reach.globals) {
        Variable *variable = variable_of(program, *global);
        if (!variable || map_get_pointer(&seen, variable->first))
            continue;
        map_put_pointer(&arena, &seen, variable->first, variable);
        bool is_written = block_may_be_written(program, &reach, variable->first);
        for (Variable *member = variable->first; member; member = member->next) {
            json_array_append_new(
                uses, json_pack("[Ib]", (json_int_t)number_of(tabling, member), is_written));
            writes_descriptors |= is_written && (member->fact.flags & HAS_DESCRIPTORS);
        }
    }
    bool may_allocate = writes_descriptors && uses_heap(program, &reach);
    if (may_allocate)
        vec_push(program->worker->arena, &tabling->allocating, kernel);
    bool starts_threads = *ir_string_attribute(&arena, kernel, STARTS_THREADS_ATTRIBUTE);
    if (json_array_size(uses))
        report_json(REPORT_KERNEL_USES, json_pack("[obbO]", json_of_exact_text(ir_name(kernel)),
                                                  may_allocate, starts_threads, uses));
}

static LLVMValueRef load_address(void *context, LLVMValueRef global, LLVMValueRef function) {
    (void)function;
    Tabling *tabling = context;
    Worker *worker = tabling->program->worker;
    Variable *variable = variable_of(tabling->program, global);
    if (!variable)
        return global;
    LLVMValueRef load = LLVMBuildLoad2(
        worker->builder,
        LLVMPointerTypeInContext(worker->context,
                                 worker->is_for_gpu ? GLOBAL_SPACE : GENERIC_SPACE),
        ir_const_offset(tabling->table, offsetof(VariableTable, addresses) +
                                            number_of(tabling, variable) * POINTER_SIZE),
        "");
    ir_add_empty_metadata(load, "invariant.load");
    return LLVMBuildPointerCast(worker->builder, load, LLVMTypeOf(global), "");
}

static LLVMValueRef as_word(const Worker *worker, uint64_t number) {
    return LLVMConstIntToPtr(LLVMConstInt(LLVMInt64TypeInContext(worker->context), number, false),
                             ir_pointer_type(worker->context));
}

static void find_places(Tabling *tabling, LLVMValueRef holder, uint64_t at, LLVMValueRef value) {
    Program *program = tabling->program;
    Worker *worker = program->worker;
    if (LLVMIsAConstantExpr(value) && LLVMGetConstOpcode(value) == LLVMPtrToInt)
        value = LLVMGetOperand(value, 0);
    int64_t offset;
    Variable *variable = variable_of(program, ir_strip_offsets(worker->module, value, &offset));
    if (variable) {
        Values *words = &tabling->places;
        vec_push(
            worker->arena, words,
            LLVMConstPointerCast(ir_const_offset(holder, at), ir_pointer_type(worker->context)));
        vec_push(worker->arena, words, as_word(worker, number_of(tabling, variable)));
        vec_push(worker->arena, words, as_word(worker, (uint64_t)offset));
        LLVMSetGlobalConstant(holder, false);
        LLVMSetExternallyInitialized(holder, true);
    }
    for (unsigned i = 0; ir_is_constant_aggregate(value) && i < ir_operand_count(value); i++)
        find_places(tabling, holder, at + ir_element_offset(worker->module, LLVMTypeOf(value), i),
                    LLVMGetOperand(value, i));
}

static LLVMValueRef clear_address(void *context, LLVMValueRef global, LLVMValueRef function) {
    (void)function;
    return variable_of(context, global) ? LLVMConstNull(LLVMTypeOf(global)) : global;
}

// The kernel's locals must stay in its first block.
static void start_with_errand(Worker *worker, LLVMValueRef kernel) {
    LLVMBuilderRef builder = worker->builder;
    LLVMBasicBlockRef body = LLVMGetEntryBasicBlock(kernel),
                      start = LLVMInsertBasicBlockInContext(worker->context, body, ""),
                      done = LLVMAppendBasicBlockInContext(worker->context, kernel, "");
    LLVMPositionBuilderAtEnd(builder, start);
    LLVMSetCurrentDebugLocation2(builder, NULL);
    for (LLVMValueRef next, local = LLVMGetFirstInstruction(body); local; local = next) {
        next = LLVMGetNextInstruction(local);
        if (LLVMIsAAllocaInst(local) && LLVMIsConstant(LLVMGetOperand(local, 0))) {
            LLVMInstructionRemoveFromParent(local);
            LLVMInsertIntoBuilder(builder, local);
        }
    }
    LLVMBuildCondBr(builder,
                    ir_call(builder, worker->module, "__fatweld_run_errand",
                            LLVMInt1TypeInContext(worker->context), NULL, 0),
                    done, body);
    LLVMPositionBuilderAtEnd(builder, done);
    LLVMBuildRetVoid(builder);
}

static void let_kernels_allocate(const Tabling *tabling) {
    Worker *worker = tabling->program->worker;
    LLVMValueRef release = LLVMGetNamedFunction(worker->module, "free");
    if (release && LLVMIsDeclaration(release) && tabling->allocating.count)
        ir_rename(release, "__fatweld_free_unless_lent");
    vec_each (kernel, &tabling->allocating)
        start_with_errand(worker, *kernel);
}

static void define_table(const Tabling *tabling) {
    Program *program = tabling->program;
    Worker *worker = program->worker;
    LLVMTypeRef pointer = ir_pointer_type(worker->context);
    const Values *places = &tabling->places;
    size_t count = sizeof(VariableTable) / POINTER_SIZE + tabling->count;
    LLVMValueRef *words = arena_array(worker->arena, LLVMValueRef, count);
    for (size_t i = 0; i < count; i++)
        words[i] = LLVMConstNull(pointer);
    if (places->count) {
        words[offsetof(VariableTable, places) / POINTER_SIZE] =
            ir_add_variable(worker->module, "fatweld.variable_places",
                            LLVMConstArray2(pointer, places->items, places->count));
        words[offsetof(VariableTable, place_count) / POINTER_SIZE] =
            as_word(worker, places->count * POINTER_SIZE / sizeof(VariablePlace));
    }
    LLVMValueRef table = ir_add_variable(worker->module, VARIABLE_TABLE_SYMBOL,
                                         LLVMConstArray2(pointer, words, count));
    LLVMSetLinkage(table, LLVMExternalLinkage);
    LLVMSetExternallyInitialized(table, true);
    LLVMReplaceAllUsesWith(tabling->table, table);
    LLVMDeleteGlobal(tabling->table);
    vec_push(worker->arena, &program->roots, VARIABLE_TABLE_SYMBOL);
}

bool variables_make_table(Program *program) {
    Worker *worker = program->worker;
    bool has_any = false;
    each_global (global, worker->module)
        has_any |= variable_of(program, global) != NULL;
    if (!has_any)
        return true;
    Tabling tabling = {
        program, .table = LLVMAddGlobal(worker->module, ir_pointer_type(worker->context), "")};
    each_function (function, worker->module)
        if (ir_is_kernel(function) && strings_contain(&program->roots, ir_name(function)))
            report_kernel(&tabling, function);
    each_function (function, worker->module)
        if (!constants_replace_in_function(&(Replacer){worker, load_address, &tabling}, function))
            return fail(worker->diag, "%s uses a variable in a constant that cannot be rewritten",
                        ir_name(function));
    each_global (global, worker->module)
        if (LLVMGetInitializer(global)) {
            find_places(&tabling, global, 0, LLVMGetInitializer(global));
            constants_replace_in_initialiser(&(Replacer){worker, clear_address, program}, global);
        }
    let_kernels_allocate(&tabling);
    define_table(&tabling);
    return true;
}
