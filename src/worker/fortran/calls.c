// How a call reaches its procedure.
//
// On the host, `call s%draw()` loads the type from the descriptor of s, the table from the type and
// the procedure from the table, and calls through that. On a GPU those loads would cross the bus,
// the procedure would be the host's, and a call through a pointer can be neither inlined nor given
// a known stack. But the device link sees every type of the program, so it writes the SELECT CASE
// that a programmer would:
//
//     if (type == circle)      draw_circle(s);
//     else if (type == square) draw_square(s);
//     else                     stop, with the name of the type;
//
// The cases are the declared type, which the launcher has put in the call, and its extensions.
// Where no other type can come from the host, the commonest procedure needs no test.
// Past a few, the type's number is looked up in a hash table, and a jump table does the rest.
// A call through a procedure pointer or a dummy procedure is the same test, among the procedures of
// that signature whose address is taken anywhere. Both compare identities (identities.c).
//
// Two kinds of image have more than the link can see: one for the CPU device, which may call into
// other files, and one that also holds stock code. There the last case reads the host's table after
// all, and translates the procedure that it finds (pins.c).
#include "abi/descriptor_layout.h"
#include "worker/fortran/program.h"

#define TEST_ATTRIBUTE "fatweld-test"
#define PREFIX "fatweld.call."

enum {
    MOST_INLINED = 16, // at each call, whatever LLVM thinks; for more, it decides
};

typedef struct {
    LLVMValueRef identity, procedure;
    size_t number;
} Case;

typedef VEC(Case) Cases;

// A function that makes the test and the call. It takes the type or the pointer, and then the
// call's own arguments.
typedef struct {
    Program *program;
    LLVMValueRef function;
    LLVMValueRef model; // a call that it stands for
    Map blocks;         // by the procedure that each calls
} Test;

static LLVMBasicBlockRef new_block(const Test *test) {
    return LLVMAppendBasicBlockInContext(test->program->worker->context, test->function, "");
}

// On a CPU, attributes such as byval and sret decide how an argument is passed.
static void copy_attributes(LLVMValueRef from, LLVMValueRef call) {
    SCOPED_ARENA(arena);
    bool is_call = LLVMIsACallInst(from);
    for (unsigned index = 0; index <= LLVMGetNumArgOperands(call); index++) {
        unsigned count = is_call ? LLVMGetCallSiteAttributeCount(from, index)
                                 : LLVMGetAttributeCountAtIndex(from, index);
        LLVMAttributeRef *attributes = arena_array(&arena, LLVMAttributeRef, count);
        (is_call ? LLVMGetCallSiteAttributes : LLVMGetAttributesAtIndex)(from, index, attributes);
        for (unsigned i = 0; i < count; i++)
            LLVMAddCallSiteAttribute(call, index, attributes[i]);
    }
}

// The place of the parameter that leads to the host's variables. Unless it is annotated, it is the
// last.
static unsigned closure_parameter(LLVMValueRef procedure) {
    unsigned number = 0, nest = LLVMGetEnumAttributeKindForName("nest", strlen("nest"));
    while (number + 1 < LLVMCountParams(procedure) &&
           !LLVMGetEnumAttributeAtIndex(procedure, number + 1, nest))
        number++;
    return number;
}

static void call_and_return(const Test *test, LLVMValueRef callee, LLVMValueRef host_variables) {
    Worker *worker = test->program->worker;
    unsigned count = LLVMCountParams(test->function) - 1;
    Values arguments = {0};
    for (unsigned i = 0; i <= count; i++) {
        if (host_variables && i == closure_parameter(callee))
            vec_push(worker->arena, &arguments, host_variables);
        if (i < count)
            vec_push(worker->arena, &arguments, LLVMGetParam(test->function, i + 1));
    }
    LLVMTypeRef type =
        host_variables ? LLVMGlobalGetValueType(callee) : LLVMGetCalledFunctionType(test->model);
    LLVMValueRef call = LLVMBuildCall2(worker->builder, type, callee, arguments.items,
                                       (unsigned)arguments.count, "");
    copy_attributes(host_variables ? callee : test->model, call);
    ir_return(worker->builder, call);
}

static LLVMBasicBlockRef block_calling(Test *test, LLVMValueRef procedure,
                                       LLVMValueRef host_variables) {
    Worker *worker = test->program->worker;
    LLVMBasicBlockRef block = map_get_pointer(&test->blocks, procedure),
                      current = LLVMGetInsertBlock(worker->builder);
    if (block)
        return block;
    block = new_block(test);
    map_put_pointer(worker->arena, &test->blocks, procedure, block);
    LLVMPositionBuilderAtEnd(worker->builder, block);
    call_and_return(test, procedure, host_variables);
    LLVMPositionBuilderAtEnd(worker->builder, current);
    return block;
}

// Leaves the builder where no case has matched. Without a numbering, each is compared in turn.
static void choose(Test *test, LLVMValueRef key, const Cases *cases, const Numbering *numbering,
                   LLVMValueRef host_variables) {
    LLVMBuilderRef builder = test->program->worker->builder;
    if (numbering && cases->count > MOST_COMPARED) {
        LLVMValueRef lookup = numbering_function(test->program, numbering);
        LLVMValueRef number =
            LLVMBuildCall2(builder, LLVMGlobalGetValueType(lookup), lookup, &key, 1, "");
        LLVMBasicBlockRef otherwise = new_block(test);
        LLVMValueRef jump = LLVMBuildSwitch(builder, number, otherwise, (unsigned)cases->count);
        vec_each (one, cases)
            LLVMAddCase(jump, LLVMConstInt(LLVMTypeOf(number), one->number, false),
                        block_calling(test, one->procedure, host_variables));
        LLVMPositionBuilderAtEnd(builder, otherwise);
        return;
    }
    vec_each (one, cases) {
        LLVMBasicBlockRef taken = block_calling(test, one->procedure, host_variables),
                          next = new_block(test);
        LLVMBuildCondBr(builder, LLVMBuildICmp(builder, LLVMIntEQ, key, one->identity, ""), taken,
                        next);
        LLVMPositionBuilderAtEnd(builder, next);
    }
}

static bool has_all_procedures(const Program *program) {
    return !program->is_mixed && !program->worker->job.calls_other_files;
}

// Beside stock code, an address that has no translation is taken for the device's own. Otherwise
// this leaves the builder where there is none.
static bool call_translated(const Test *test, LLVMValueRef host_procedure, unsigned binding) {
    LLVMBuilderRef builder = test->program->worker->builder;
    LLVMValueRef translator = pins_translator(test->program, binding);
    LLVMValueRef procedure = LLVMBuildCall2(builder, LLVMGlobalGetValueType(translator), translator,
                                            &host_procedure, 1, "");
    if (test->program->is_mixed) {
        call_and_return(test, procedure, NULL);
        return true;
    }
    LLVMBasicBlockRef found = new_block(test), missing = new_block(test);
    LLVMBuildCondBr(builder, LLVMBuildICmp(builder, LLVMIntNE, procedure, host_procedure, ""),
                    found, missing);
    LLVMPositionBuilderAtEnd(builder, found);
    call_and_return(test, procedure, NULL);
    LLVMPositionBuilderAtEnd(builder, missing);
    return false;
}

// Returns its first parameter.
static LLVMValueRef start_test(Test *test, const char *name, size_t case_count) {
    Worker *worker = test->program->worker;
    unsigned count = LLVMGetNumArgOperands(test->model);
    LLVMTypeRef *parameters = arena_array(worker->arena, LLVMTypeRef, count + 1);
    parameters[0] = ir_pointer_type(worker->context);
    for (unsigned i = 0; i < count; i++)
        parameters[i + 1] = LLVMTypeOf(LLVMGetOperand(test->model, i));
    test->function =
        LLVMAddFunction(worker->module, name,
                        LLVMFunctionType(LLVMTypeOf(test->model), parameters, count + 1, false));
    ir_set_string_attribute(test->function, TEST_ATTRIBUTE, "yes");
    (case_count <= MOST_INLINED ? ir_start_inlined_function : ir_start_function)(worker->builder,
                                                                                 test->function);
    return LLVMGetParam(test->function, 0);
}

static const char *test_name(Worker *worker, const char *subject, LLVMValueRef call) {
    char *signature = LLVMPrintTypeToString(LLVMGetCalledFunctionType(call));
    const char *name = arena_printf(worker->arena, PREFIX "%s.%s", subject, signature);
    LLVMDisposeMessage(signature);
    return name;
}

static LLVMValueRef load_binding(Worker *worker, LLVMValueRef type, uint64_t binding) {
    LLVMTypeRef pointer = ir_pointer_type(worker->context);
    LLVMValueRef table = LLVMBuildLoad2(worker->builder, pointer,
                                        ir_offset(worker->builder, type, DESCRIPTOR_BINDINGS), "");
    return LLVMBuildLoad2(worker->builder, pointer,
                          ir_offset(worker->builder, table, binding * BINDING_SIZE), "");
}

static Cases cases_of_binding(Program *program, const Type *declared, uint64_t binding) {
    Cases cases = {0};
    for (size_t number = declared->number; number <= declared->last_number; number++) {
        const Type *type = program->types.items[number - 1];
        LLVMValueRef procedure =
            !type->is_abstract && binding < type->bindings.count
                ? LLVMGetNamedFunction(program->worker->module, type->bindings.items[binding])
                : NULL;
        if (procedure && !(program->is_mixed && LLVMIsDeclaration(procedure)))
            vec_push(program->worker->arena, &cases,
                     (Case){type_identity(program, type), procedure, number});
    }
    return cases;
}

// Takes out the cases of the procedure that has the most, and returns it.
static LLVMValueRef take_commonest(Cases *cases) {
    SCOPED_ARENA(arena);
    Map counts = {0};
    LLVMValueRef commonest = NULL;
    uintptr_t most = 0;
    vec_each (one, cases) {
        uintptr_t count = (uintptr_t)map_get_pointer(&counts, one->procedure) + 1;
        map_put_pointer(&arena, &counts, one->procedure, (const void *)count);
        commonest = count >= most ? one->procedure : commonest;
        most = count >= most ? count : most;
    }
    size_t left = 0;
    vec_each (one, cases)
        if (one->procedure != commonest)
            cases->items[left++] = *one;
    cases->count = left;
    return commonest;
}

static LLVMValueRef binding_test(Program *program, LLVMValueRef call, LLVMValueRef lookup) {
    Worker *worker = program->worker;
    const Type *declared = type_of_identity(program, LLVMGetOperand(lookup, 1));
    uint64_t binding = LLVMConstIntGetZExtValue(LLVMGetOperand(lookup, 2));
    const char *name =
        test_name(worker,
                  arena_printf(worker->arena, "%s.%zu", declared ? declared->descriptor : "",
                               (size_t)binding),
                  call);
    Test test = {program, LLVMGetNamedFunction(worker->module, name), .model = call};
    if (test.function)
        return test.function;
    strings_add_new(worker->arena, &program->bindings_called,
                    call_mark_name(worker->arena, binding,
                                   text_after(ir_name(ir_direct_callee(lookup)), BINDING_PREFIX)));
    Cases cases = declared ? cases_of_binding(program, declared, binding) : (Cases){0};
    LLVMValueRef otherwise = worker->job.sees_every_type ? take_commonest(&cases) : NULL;
    LLVMValueRef type = start_test(&test, name, cases.count);
    choose(&test, type, &cases, program->is_mixed ? NULL : &program->type_numbers, NULL);
    vec_each (one, &cases)
        if (program->is_mixed)
            pins_require(program, one->procedure);
    if (otherwise)
        call_and_return(&test, otherwise, NULL);
    else if (has_all_procedures(program) ||
             !call_translated(&test, load_binding(worker, type, binding),
                              binding < BINDING_LIMIT ? (unsigned)binding : BINDING_UNKNOWN))
        build_stop(worker, "__fatweld_fail_at_type",
                   "a kernel called a binding of a type that its device link did not see", type);
    return test.function;
}

// A closure's procedure has one more parameter than its callers know of.
static bool suits(LLVMValueRef procedure, bool is_closure, LLVMValueRef call) {
    LLVMTypeRef own = LLVMGlobalGetValueType(procedure);
    if (!is_closure)
        return own == LLVMGetCalledFunctionType(call);
    unsigned count = LLVMGetNumArgOperands(call);
    bool matches =
        LLVMCountParams(procedure) == count + 1 && LLVMGetReturnType(own) == LLVMTypeOf(call);
    for (unsigned i = 0; matches && i < count; i++)
        matches = LLVMTypeOf(LLVMGetParam(procedure, i + (i >= closure_parameter(procedure)))) ==
                  LLVMTypeOf(LLVMGetOperand(call, i));
    return matches;
}

static Cases cases_of_pointer(Program *program, LLVMValueRef call, bool are_closures) {
    Cases cases = {0};
    for (size_t i = 0; i < program->procedure_numbers.symbols.count; i++) {
        const char *name = program->procedure_numbers.symbols.items[i];
        LLVMValueRef procedure = LLVMGetNamedFunction(program->worker->module, name);
        if (!procedure || (map_get(&program->is_closure, name) != NULL) != are_closures)
            continue;
        if (!suits(procedure, are_closures, call))
            procedure = are_closures ? NULL
                                     : characters_adapter(program->worker, procedure,
                                                          LLVMGetCalledFunctionType(call));
        if (procedure)
            vec_push(program->worker->arena, &cases,
                     (Case){identity_of(program, name), procedure, i + 1});
    }
    return cases;
}

static void choose_closure(Test *test, LLVMValueRef pointer, const Cases *cases) {
    Worker *worker = test->program->worker;
    LLVMBuilderRef builder = worker->builder;
    LLVMTypeRef word = LLVMInt64TypeInContext(worker->context), type = LLVMTypeOf(pointer);
    LLVMValueRef address = LLVMBuildPtrToInt(builder, pointer, word, "");
    LLVMBasicBlockRef is_closure = new_block(test), otherwise = new_block(test);
    LLVMBuildCondBr(builder, LLVMBuildICmp(builder, LLVMIntSLT, address, LLVMConstNull(word), ""),
                    is_closure, otherwise);
    LLVMPositionBuilderAtEnd(builder, is_closure);
    LLVMValueRef room = LLVMBuildIntToPtr(
        builder, LLVMBuildAnd(builder, address, LLVMConstInt(word, ~CLOSURE_BIT, false), ""), type,
        "");
    LLVMValueRef host_variables =
        LLVMBuildLoad2(builder, type, ir_offset(builder, room, POINTER_SIZE), "");
    choose(test, LLVMBuildLoad2(builder, type, room, ""), cases, NULL, host_variables);
    LLVMBuildBr(builder, otherwise);
    LLVMPositionBuilderAtEnd(builder, otherwise);
}

// A library may bring in more procedures to point at, so the name counts the cases.
static LLVMValueRef pointer_test(Program *program, LLVMValueRef call) {
    Worker *worker = program->worker;
    Cases plain = cases_of_pointer(program, call, false),
          closures = cases_of_pointer(program, call, true);
    const char *name =
        test_name(worker, arena_printf(worker->arena, "%zu", plain.count + closures.count), call);
    Test test = {program, LLVMGetNamedFunction(worker->module, name), .model = call};
    if (test.function)
        return test.function;
    LLVMValueRef pointer = start_test(&test, name, plain.count + closures.count);
    choose(&test, pointer, &plain, &program->procedure_numbers, NULL);
    if (closures.count)
        choose_closure(&test, pointer, &closures);
    if (has_all_procedures(program) || !call_translated(&test, pointer, BINDING_UNKNOWN))
        build_stop(worker, "__fatweld_fail_at_procedure",
                   "a kernel called through a pointer to a procedure that has no device code",
                   pointer);
    return test.function;
}

// The launcher's lookup that gives this callee, or null.
static LLVMValueRef lookup_of(LLVMValueRef callee) {
    LLVMValueRef call = LLVMIsAIntToPtrInst(callee) ? LLVMGetOperand(callee, 0) : NULL;
    LLVMValueRef function = call ? ir_direct_callee(call) : NULL;
    return function && text_starts_with(ir_name(function), BINDING_PREFIX) ? call : NULL;
}

static void make_direct(Program *program, LLVMValueRef call) {
    Worker *worker = program->worker;
    LLVMValueRef callee = LLVMGetCalledValue(call), lookup = lookup_of(callee);
    LLVMValueRef test = lookup ? binding_test(program, call, lookup) : pointer_test(program, call);
    Values arguments = {0};
    vec_push(worker->arena, &arguments, lookup ? LLVMGetOperand(lookup, 0) : callee);
    for (unsigned i = 0; i < LLVMGetNumArgOperands(call); i++)
        vec_push(worker->arena, &arguments, LLVMGetOperand(call, i));
    ir_insert_before(worker->builder, call);
    ir_replace(call, LLVMBuildCall2(worker->builder, LLVMGlobalGetValueType(test), test,
                                    arguments.items, (unsigned)arguments.count, ""));
    if (lookup) {
        LLVMInstructionEraseFromParent(callee);
        LLVMInstructionEraseFromParent(lookup);
    }
}

void calls_make_direct(Program *program, LLVMValueRef function) {
    SCOPED_ARENA(arena);
    if (*ir_string_attribute(&arena, function, TEST_ATTRIBUTE))
        return;
    Values indirect = {0}, direct = {0};
    each_instruction (instruction, function)
        if (ir_is_indirect_call(instruction))
            vec_push(&arena, &indirect, instruction);
        else if (LLVMIsACallInst(instruction))
            vec_push(&arena, &direct, instruction);
    vec_each (call, &direct)
        types_mend_call(program, *call);
    vec_each (call, &indirect)
        make_direct(program, *call);
}
