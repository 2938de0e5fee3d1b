// Device code knows a type or a procedure by its address on the host, so that descriptors and
// procedure pointers mean the same on both sides. Only the run knows those addresses.
//
// While LLVM optimises, each is the address of a token: a variable that is only declared. LLVM
// knows that two tokens differ, and so settles every test of a type that it can see. Afterwards
// code loads each address from the image's record, and the words of variables that hold one are
// listed as places for the runtime to write (abi/device_link.h).
#include "abi/device_link.h"
#include "device/protocol.h"
#include "worker/fortran/constants.h"
#include "worker/fortran/program.h"

#include <string.h>

#define TOKEN_PREFIX "fatweld.identity."

enum {
    MOST_KEYS = 0xffff,
    // What stands for a thing that the host lacks. No real address is so low.
    FIRST_MADE_UP_ADDRESS = 0x100,
    MADE_UP_SPACING = 0x10,
};

LLVMValueRef identity_of(Program *program, const char *symbol) {
    Worker *worker = program->worker;
    const char *name = arena_printf(worker->arena, TOKEN_PREFIX "%s", symbol);
    LLVMValueRef token = LLVMGetNamedGlobal(worker->module, name);
    return token ? token
                 : LLVMAddGlobal(worker->module, LLVMInt8TypeInContext(worker->context), name);
}

const char *identity_symbol(LLVMValueRef value) {
    return LLVMIsAGlobalVariable(value) ? text_after(ir_name(value), TOKEN_PREFIX) : NULL;
}

LLVMValueRef numbering_function(Program *program, const Numbering *numbering) {
    LLVMContextRef context = program->worker->context;
    return ir_declare_pure(program->worker->module, numbering->function,
                           LLVMInt32TypeInContext(context), ir_pointer_type(context));
}

static void fold(Program *program, const Numbering *numbering) {
    SCOPED_ARENA(arena);
    Map numbers = {0};
    vec_each (symbol, &numbering->symbols)
        map_put(&arena, &numbers, *symbol, (const void *)symbol);
    Values calls = ir_calls_of(&arena, program->worker->module, numbering->function);
    vec_each (call, &calls) {
        const char *symbol = identity_symbol(LLVMGetOperand(*call, 0));
        const char **found = symbol ? (const char **)map_get(&numbers, symbol) : NULL;
        if (symbol || LLVMIsNull(LLVMGetOperand(*call, 0)))
            ir_replace(*call,
                       LLVMConstInt(LLVMTypeOf(*call),
                                    found ? (uint64_t)(found - numbering->symbols.items) + 1 : 0,
                                    false));
    }
}

void numberings_fold(Program *program) {
    fold(program, &program->type_numbers);
    fold(program, &program->procedure_numbers);
}

// Descriptors are 440 bytes long, and procedures mostly start 16 bytes apart.
void numbering_define(Program *program, const Numbering *numbering, const Values *more) {
    Worker *worker = program->worker;
    LLVMValueRef function = LLVMGetNamedFunction(worker->module, numbering->function);
    if (!function)
        return;
    Values keys = {0};
    vec_each (symbol, &numbering->symbols)
        vec_push(worker->arena, &keys, identity_of(program, *symbol));
    vec_each (key, more)
        vec_push(worker->arena, &keys, *key);
    uint64_t room = 256;
    while (room < 16 * keys.count)
        room *= 2;
    LLVMTypeRef pointer = ir_pointer_type(worker->context),
                word = LLVMInt64TypeInContext(worker->context),
                number = LLVMInt32TypeInContext(worker->context);
    LLVMValueRef cache =
        ir_add_variable(worker->module, "fatweld.cache", LLVMConstNull(LLVMArrayType2(word, room)));
    ir_start_inlined_function(worker->builder, function);
    LLVMValueRef arguments[] = {
        LLVMBuildPtrToInt(worker->builder, LLVMGetParam(function, 0), word, ""),
        ir_add_variable(worker->module, "fatweld.keys",
                        LLVMConstArray2(pointer, keys.items, keys.count)),
        LLVMConstInt(number, keys.count, false),
        cache,
        LLVMConstInt(number, room - 1, false),
        LLVMConstInt(number, numbering == &program->type_numbers ? 8 : 4, false)};
    LLVMSetExternallyInitialized(arguments[1], true);
    LLVMBuildRet(worker->builder, ir_call(worker->builder, worker->module, "__fatweld_look_up",
                                          number, arguments, COUNT_OF(arguments)));
}

typedef struct {
    Program *program;
    LLVMValueRef record; // the address of its first word
    Values in_record;    // tokens
    Map variables;       // for each token that the record has no room for
    Values places;
    Map made_up;
} Resolution;

// On the CPU device a type that the host lacks has only this copy, which the host's own Fortran
// runtime may read.
static LLVMValueRef unless_host_has(void *context, LLVMValueRef global, LLVMValueRef function) {
    (void)function;
    Resolution *resolution = context;
    Worker *worker = resolution->program->worker;
    const Type *type = type_of_identity(resolution->program, global);
    if (!identity_symbol(global))
        return global;
    if (type && !worker->is_for_gpu)
        return type_copy(resolution->program, type);
    LLVMValueRef address = map_get_pointer(&resolution->made_up, global);
    if (!address) {
        address = LLVMConstIntToPtr(
            LLVMConstInt(LLVMInt64TypeInContext(worker->context),
                         FIRST_MADE_UP_ADDRESS + MADE_UP_SPACING * resolution->made_up.count,
                         false),
            LLVMTypeOf(global));
        map_put_pointer(worker->arena, &resolution->made_up, global, address);
    }
    return address;
}

static LLVMValueRef word_for(Resolution *resolution, LLVMValueRef token) {
    Worker *worker = resolution->program->worker;
    Values *in_record = &resolution->in_record;
    size_t index = 0;
    while (index < in_record->count && in_record->items[index] != token)
        index++;
    if (index == in_record->count && index < RECORD_ADDRESS_COUNT)
        vec_push(worker->arena, in_record, token);
    if (index < in_record->count)
        return ir_const_offset(resolution->record, index * POINTER_SIZE);
    LLVMValueRef variable = map_get_pointer(&resolution->variables, token);
    if (!variable) {
        variable = ir_add_variable(worker->module, "fatweld.address", token);
        map_put_pointer(worker->arena, &resolution->variables, token, variable);
    }
    return variable;
}

static LLVMValueRef load_identity(void *context, LLVMValueRef global, LLVMValueRef function) {
    (void)function;
    if (!identity_symbol(global))
        return global;
    Worker *worker = ((Resolution *)context)->program->worker;
    LLVMValueRef load =
        LLVMBuildLoad2(worker->builder, LLVMTypeOf(global), word_for(context, global), "");
    ir_add_empty_metadata(load, "invariant.load");
    return load;
}

static void report_identity(const Resolution *resolution, const char *key, LLVMValueRef token) {
    report(key, identity_symbol(token));
    library_units_report_identity(resolution->program, identity_symbol(token));
}

static void find_places(Resolution *resolution, LLVMValueRef variable, uint64_t offset,
                        LLVMValueRef value) {
    Worker *worker = resolution->program->worker;
    if (LLVMIsAConstantExpr(value) && LLVMGetConstOpcode(value) == LLVMPtrToInt)
        value = LLVMGetOperand(value, 0);
    if (identity_symbol(value)) {
        report_identity(resolution, REPORT_HOST_ADDRESS_IN_PLACE, value);
        vec_push(worker->arena, &resolution->places,
                 LLVMConstPointerCast(ir_const_offset(variable, offset), LLVMTypeOf(value)));
        LLVMSetGlobalConstant(variable, false);
        LLVMSetExternallyInitialized(variable, true);
    }
    for (unsigned i = 0; ir_is_constant_aggregate(value) && i < ir_operand_count(value); i++)
        find_places(resolution, variable,
                    offset + ir_element_offset(worker->module, LLVMTypeOf(value), i),
                    LLVMGetOperand(value, i));
}

static void fill_record(Resolution *resolution) {
    Worker *worker = resolution->program->worker;
    LLVMTypeRef pointer = ir_pointer_type(worker->context);
    LLVMValueRef words[sizeof(ImageRecord) / POINTER_SIZE];
    for (size_t i = 0; i < COUNT_OF(words); i++)
        words[i] = LLVMConstNull(pointer);
    for (size_t i = 0; i < resolution->in_record.count; i++) {
        report_identity(resolution, REPORT_HOST_ADDRESS_IN_RECORD, resolution->in_record.items[i]);
        words[i] = unless_host_has(resolution, resolution->in_record.items[i], NULL);
    }
    if (resolution->places.count)
        words[offsetof(ImageRecord, places) / POINTER_SIZE] = ir_add_variable(
            worker->module, "fatweld.places",
            LLVMConstArray2(pointer, resolution->places.items, resolution->places.count));
    if (LLVMGetNamedGlobal(worker->module, VARIABLE_TABLE_SYMBOL))
        words[offsetof(ImageRecord, variables) / POINTER_SIZE] =
            LLVMGetNamedGlobal(worker->module, VARIABLE_TABLE_SYMBOL);
    words[offsetof(ImageRecord, number) / POINTER_SIZE] = LLVMConstIntToPtr(
        LLVMConstInt(LLVMInt64TypeInContext(worker->context), worker->job.image_number, false),
        pointer);
    LLVMValueRef first = ir_add_variable(worker->module, "fatweld.record",
                                         LLVMConstArray2(pointer, words, COUNT_OF(words)));
    openmp_export(ir_add_variable(worker->module, FIRST_RECORD_SYMBOL, first));
    LLVMSetInitializer(resolution->record,
                       LLVMConstNull(LLVMGlobalGetValueType(resolution->record)));
    openmp_export(resolution->record);
    LLVMSetLinkage(resolution->record, LLVMExternalLinkage);
}

// The device library declares it too, as a structure.
static LLVMValueRef make_record(Worker *worker) {
    LLVMValueRef declared = LLVMGetNamedGlobal(worker->module, IMAGE_RECORD_SYMBOL);
    LLVMValueRef record = LLVMAddGlobalInAddressSpace(
        worker->module,
        LLVMArrayType2(ir_pointer_type(worker->context), sizeof(ImageRecord) / POINTER_SIZE), "",
        worker->is_for_gpu ? CONSTANT_SPACE : GENERIC_SPACE);
    if (declared) {
        LLVMReplaceAllUsesWith(declared, LLVMConstPointerCast(record, LLVMTypeOf(declared)));
        LLVMDeleteGlobal(declared);
    }
    ir_rename(record, IMAGE_RECORD_SYMBOL);
    return record;
}

bool identities_resolve(Program *program) {
    Worker *worker = program->worker;
    if (2 * program->types.count > MOST_KEYS ||
        program->procedure_numbers.symbols.count > MOST_KEYS)
        return fail(worker->diag, "it has more types or procedures than a device can tell apart");
    Resolution resolution = {program, .record = make_record(worker)};
    each_function (function, worker->module)
        if (!constants_replace_in_function(&(Replacer){worker, load_identity, &resolution},
                                           function))
            return fail(worker->diag,
                        "%s uses an address in a kind of constant that cannot be "
                        "rewritten",
                        ir_name(function));
    each_global (global, worker->module)
        if (LLVMGetInitializer(global)) {
            find_places(&resolution, global, 0, LLVMGetInitializer(global));
            constants_replace_in_initialiser(&(Replacer){worker, unless_host_has, &resolution},
                                             global);
        }
    fill_record(&resolution);
    return true;
}
