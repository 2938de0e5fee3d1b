// The program's derived types, read from the type info in its bitcode.
//
// Descriptors hold a type's identity, which is a host address. A GPU never follows that address.
// It has a copy of the type info, in which the Fortran runtime reads sizes and components:
//
//     const DerivedType *__fatweld_type_info(const void *identity);
//     const void *__fatweld_type_identity(const DerivedType *copy);
//
// Each gives back null, or what it would return, as it is. The CPU device reads the host's type
// info, as does a GPU that also runs stock code, so there both change nothing.
#include "abi/descriptor_layout.h"
#include "worker/fortran/constants.h"
#include "worker/fortran/program.h"

#define TYPE_INFO_FUNCTION "__fatweld_type_info"
#define TYPE_IDENTITY_FUNCTION "__fatweld_type_identity"
#define COPY_PREFIX "fatweld.type."

static LLVMValueRef global_at(Worker *worker, LLVMValueRef variable, uint64_t offset) {
    LLVMValueRef value = variable && LLVMIsAGlobalVariable(variable)
                             ? ir_constant_at(worker->module, LLVMGetInitializer(variable), offset)
                             : NULL;
    if (value && LLVMIsAConstantExpr(value))
        value = LLVMGetOperand(value, 0);
    return value ? LLVMIsAGlobalValue(value) : NULL;
}

static uint64_t byte_at(Worker *worker, LLVMValueRef variable, uint64_t offset) {
    LLVMValueRef value = ir_constant_at(worker->module, LLVMGetInitializer(variable), offset);
    return value && LLVMIsAConstantInt(value) ? LLVMConstIntGetZExtValue(value) : 0;
}

static void read_type(Program *program, Type *type) {
    Worker *worker = program->worker;
    LLVMValueRef descriptor = LLVMGetNamedGlobal(worker->module, type->descriptor);
    LLVMValueRef table = global_at(worker, descriptor, DESCRIPTOR_BINDINGS);
    uint64_t size = table ? ir_size_of(worker->module, LLVMGlobalGetValueType(table)) : 0;
    for (uint64_t at = 0; at < size; at += BINDING_SIZE) {
        LLVMValueRef procedure = global_at(worker, table, at);
        vec_push(worker->arena, &type->bindings,
                 procedure ? ir_copy_name(worker->arena, procedure) : "");
    }
    LLVMValueRef has_parent =
        ir_constant_at(worker->module, LLVMGetInitializer(descriptor), DESCRIPTOR_HAS_PARENT);
    LLVMValueRef parent =
        has_parent && !LLVMIsNull(has_parent)
            ? global_at(worker, global_at(worker, descriptor, DESCRIPTOR_COMPONENTS),
                        COMPONENT_TYPE)
            : NULL;
    type->parent = parent ? map_get(&program->types_by_descriptor, ir_name(parent)) : NULL;
    if (type->parent)
        vec_push(worker->arena, &type->parent->children, type);
}

static void number_with_extensions(Program *program, Type *type) {
    vec_push(program->worker->arena, &program->types, type);
    vec_push(program->worker->arena, &program->type_numbers.symbols, type->descriptor);
    type->number = program->types.count;
    vec_each (child, &type->children)
        number_with_extensions(program, *child);
    type->last_number = program->types.count;
}

// By name, so that the code is the same in every order of objects.
void types_read(Program *program) {
    Worker *worker = program->worker;
    Strings names = {0};
    each_global (global, worker->module) {
        TypeInfoKind kind = type_info_kind(ir_name(global));
        program->has_special_procedures |= kind == TYPE_INFO_SPECIAL_BINDINGS;
        if (kind == TYPE_INFO_DESCRIPTOR)
            vec_push(worker->arena, &names, ir_copy_name(worker->arena, global));
    }
    strings_sort(&names);
    Type *types = arena_array(worker->arena, Type, names.count);
    for (size_t i = 0; i < names.count; i++) {
        types[i].descriptor = names.items[i];
        map_put(worker->arena, &program->types_by_descriptor, names.items[i], &types[i]);
    }
    for (size_t i = 0; i < names.count; i++)
        read_type(program, &types[i]);
    vec_each (name, &worker->job.host_descriptors)
        worker->job.sees_every_type &= map_get(&program->types_by_descriptor, *name) != NULL;
    vec_each (name, &program->facts.abstract_types) {
        Type *type = map_get(&program->types_by_descriptor, *name);
        if (type)
            type->is_abstract = true;
    }
    for (size_t i = 0; i < names.count; i++)
        if (!types[i].parent)
            number_with_extensions(program, &types[i]);
}

Type *type_of_identity(const Program *program, LLVMValueRef value) {
    const char *symbol = program->is_mixed ? ir_name(value) : identity_symbol(value);
    return symbol ? map_get(&program->types_by_descriptor, symbol) : NULL;
}

LLVMValueRef type_identity(Program *program, const Type *type) {
    return program->is_mixed ? type_copy(program, type) : identity_of(program, type->descriptor);
}

LLVMValueRef type_copy(const Program *program, const Type *type) {
    SCOPED_ARENA(arena);
    return LLVMGetNamedGlobal(
        program->worker->module,
        arena_printf(&arena, "%s%s", program->is_mixed ? "" : COPY_PREFIX, type->descriptor));
}

static Type *type_of_copy(const Program *program, LLVMValueRef value) {
    const char *descriptor = text_after(ir_name(value), COPY_PREFIX);
    return descriptor ? map_get(&program->types_by_descriptor, descriptor) : NULL;
}

static bool reads_copies(const Program *program) {
    return program->worker->is_for_gpu && !program->is_mixed;
}

static LLVMValueRef lead_to_copy(void *context, LLVMValueRef global, LLVMValueRef function) {
    (void)function;
    const Type *type = type_of_identity(context, global);
    return type ? type_copy(context, type) : global;
}

// Calls need no table. Stock code does, but has only ever found declare-target procedures there.
static LLVMValueRef drop_procedure(void *context, LLVMValueRef global, LLVMValueRef function) {
    (void)function;
    return LLVMIsAFunction(global) && !map_get_pointer(context, global)
               ? LLVMConstNull(LLVMTypeOf(global))
               : global;
}

// The Fortran runtime finds a type-bound defined assignment in the table of the dynamic type.
static void keep_for_runtime(Program *program, const Type *type, const Type *owner, Map *kept) {
    Worker *worker = program->worker;
    if (owner->parent)
        keep_for_runtime(program, type, owner->parent, kept);
    LLVMValueRef specials = global_at(worker, LLVMGetNamedGlobal(worker->module, owner->descriptor),
                                      DESCRIPTOR_SPECIAL_BINDINGS);
    uint64_t size = specials ? ir_size_of(worker->module, LLVMGlobalGetValueType(specials)) : 0;
    for (uint64_t at = 0; at < size; at += SPECIAL_BINDING_SIZE) {
        uint64_t number = byte_at(worker, specials, at + SPECIAL_BINDING_NUMBER);
        LLVMValueRef procedure =
            number && number <= type->bindings.count &&
                    byte_at(worker, specials, at) <= SPECIAL_LAST_ASSIGNMENT
                ? LLVMGetNamedFunction(worker->module, type->bindings.items[number - 1])
                : NULL;
        if (procedure)
            map_put_pointer(worker->arena, kept, procedure, procedure);
    }
}

static void empty_binding_tables(Program *program) {
    Worker *worker = program->worker;
    Map kept = {0};
    vec_each (type, &program->types)
        if (!program->is_mixed)
            keep_for_runtime(program, *type, *type, &kept);
    vec_each (name, &program->facts.declared) {
        LLVMValueRef procedure = program->is_mixed ? program_procedure(program, *name) : NULL;
        if (procedure)
            map_put_pointer(worker->arena, &kept, procedure, procedure);
    }
    each_function (function, worker->module)
        if (map_get(&program->provided, ir_name(function)) ||
            (program->is_mixed && !LLVMIsDeclaration(function) &&
             !ir_string_attribute(worker->arena, function, FROM_LAUNCHER_ATTRIBUTE)[0]))
            map_put_pointer(worker->arena, &kept, function, function);
    each_global (global, worker->module)
        if (type_info_kind(ir_name(global)) == TYPE_INFO_BINDINGS)
            constants_replace_in_initialiser(&(Replacer){worker, drop_procedure, &kept}, global);
}

// An image of a type's initial value holds descriptors, which keep identities. All other type info
// leads from copy to copy. It loses flang's names, as it is nothing that the host could share.
void types_give_identities(Program *program) {
    Worker *worker = program->worker;
    empty_binding_tables(program);
    if (program->is_mixed)
        return;
    Values parts = {0};
    each_global (global, worker->module)
        if (type_info_kind(ir_name(global)))
            vec_push(worker->arena, &parts, global);
    vec_each (type, &program->types)
        LLVMReplaceAllUsesWith(LLVMGetNamedGlobal(worker->module, (*type)->descriptor),
                               identity_of(program, (*type)->descriptor));
    vec_each (part, &parts)
        ir_rename(*part, arena_printf(worker->arena, COPY_PREFIX "%s", ir_name(*part)));
    vec_each (part, &parts)
        if (reads_copies(program) && !strstr(ir_name(*part), "EXdiX"))
            constants_replace_in_initialiser(&(Replacer){worker, lead_to_copy, program}, *part);
}

static LLVMValueRef lookup_function(Worker *worker, const char *name) {
    LLVMTypeRef pointer = ir_pointer_type(worker->context);
    return ir_declare_pure(worker->module, name, pointer, pointer);
}

static LLVMValueRef call_with(Worker *worker, LLVMValueRef function, LLVMValueRef argument) {
    return LLVMBuildCall2(worker->builder, LLVMGlobalGetValueType(function), function, &argument, 1,
                          "");
}

// The guards of a SELECT TYPE follow one another, and the launcher's call comes before the first.
static LLVMValueRef selected_type(LLVMValueRef guard) {
    for (LLVMValueRef at = guard; at;) {
        LLVMValueRef callee = ir_direct_callee(at);
        if (callee && text_equal(ir_name(callee), SELECTOR_SYMBOL))
            return LLVMGetOperand(at, 0);
        LLVMUseRef way_in = LLVMGetFirstUse(LLVMBasicBlockAsValue(LLVMGetInstructionParent(at)));
        at = LLVMGetPreviousInstruction(at)      ? LLVMGetPreviousInstruction(at)
             : way_in && !LLVMGetNextUse(way_in) ? LLVMGetUser(way_in)
                                                 : NULL;
    }
    return NULL;
}

static LLVMValueRef known_number(Program *program, LLVMValueRef identity) {
    Worker *worker = program->worker;
    LLVMValueRef both[] = {
        identity, call_with(worker, numbering_function(program, &program->type_numbers), identity)};
    if (!worker->job.sees_every_type)
        ir_call(worker->builder, worker->module, "__fatweld_require_known_type",
                LLVMVoidTypeInContext(worker->context), both, COUNT_OF(both));
    return both[1];
}

// A type and its extensions have a run of numbers.
static LLVMValueRef is_class(Program *program, LLVMValueRef identity, const Type *ancestor) {
    Worker *worker = program->worker;
    LLVMBuilderRef builder = worker->builder;
    size_t extensions = ancestor->last_number - ancestor->number;
    if (worker->job.sees_every_type && extensions < MOST_COMPARED) {
        LLVMValueRef is_one = LLVMConstNull(LLVMInt1TypeInContext(worker->context));
        for (size_t i = ancestor->number - 1; i < ancestor->last_number; i++)
            is_one = LLVMBuildOr(builder, is_one,
                                 LLVMBuildICmp(builder, LLVMIntEQ, identity,
                                               type_identity(program, program->types.items[i]), ""),
                                 "");
        return is_one;
    }
    LLVMValueRef number = known_number(program, identity);
    LLVMValueRef distance = LLVMBuildSub(
        builder, number, LLVMConstInt(LLVMTypeOf(number), ancestor->number, false), "");
    return LLVMBuildICmp(builder, LLVMIntULE, distance,
                         LLVMConstInt(LLVMTypeOf(number), extensions, false), "");
}

void types_mend_call(Program *program, LLVMValueRef call) {
    LLVMValueRef callee = ir_direct_callee(call);
    if (!reads_copies(program) || !callee || !text_starts_with(ir_name(callee), "_FortranA"))
        return;
    LLVMValueRef selected =
        text_equal(ir_name(callee), "_FortranAClassIs") ? selected_type(call) : NULL;
    for (unsigned i = 0; i < LLVMGetNumArgOperands(call); i++) {
        const Type *type = type_of_identity(program, LLVMGetOperand(call, i));
        if (type && selected) {
            ir_insert_before(program->worker->builder, call);
            ir_replace(call, is_class(program, selected, type));
            return;
        }
        if (type)
            LLVMSetOperand(call, i, type_copy(program, type));
    }
}

void types_fold(Program *program) {
    Worker *worker = program->worker;
    SCOPED_ARENA(arena);
    for (int wants_copy = 0; wants_copy <= 1; wants_copy++) {
        const char *name = wants_copy ? TYPE_INFO_FUNCTION : TYPE_IDENTITY_FUNCTION;
        Values calls = ir_calls_of(&arena, worker->module, name);
        if (calls.count)
            lookup_function(worker, name);
        vec_each (call, &calls) {
            LLVMValueRef argument = LLVMGetOperand(*call, 0);
            const Type *type = type_of_identity(program, argument);
            type = type ? type : type_of_copy(program, argument);
            if (!reads_copies(program) || LLVMIsNull(argument))
                ir_replace(*call, argument);
            else if (type)
                ir_replace(*call,
                           wants_copy ? type_copy(program, type) : type_identity(program, type));
        }
    }
}

// The answers are listed by number, for the identities and again for the copies.
static void define_lookup(Program *program, const char *name, const Values *answers) {
    Worker *worker = program->worker;
    LLVMValueRef function = LLVMGetNamedFunction(worker->module, name);
    if (!function)
        return;
    LLVMTypeRef pointer = ir_pointer_type(worker->context);
    Values list = {0};
    vec_push(worker->arena, &list, LLVMConstNull(pointer));
    for (size_t i = 0; i < 2 * answers->count; i++)
        vec_push(worker->arena, &list, answers->items[i % answers->count]);
    LLVMValueRef table = ir_add_variable(worker->module, "fatweld.answers",
                                         LLVMConstArray2(pointer, list.items, list.count));
    LLVMSetExternallyInitialized(table, true);
    ir_start_function(worker->builder, function);
    LLVMValueRef number = known_number(program, LLVMGetParam(function, 0));
    LLVMBuildRet(worker->builder,
                 LLVMBuildLoad2(worker->builder, pointer,
                                LLVMBuildGEP2(worker->builder, pointer, table, &number, 1, ""),
                                ""));
}

static bool is_called(Worker *worker, const char *name) {
    LLVMValueRef function = LLVMGetNamedFunction(worker->module, name);
    return function && ir_is_used(function);
}

void types_define_lookups(Program *program) {
    Worker *worker = program->worker;
    Values identities = {0}, copies = {0};
    if (is_called(worker, TYPE_INFO_FUNCTION) || is_called(worker, TYPE_IDENTITY_FUNCTION)) {
        vec_each (type, &program->types) {
            vec_push(worker->arena, &identities, type_identity(program, *type));
            vec_push(worker->arena, &copies, type_copy(program, *type));
        }
        define_lookup(program, TYPE_INFO_FUNCTION, &copies);
        define_lookup(program, TYPE_IDENTITY_FUNCTION, &identities);
    }
    numbering_define(program, &program->type_numbers, &copies);
}
