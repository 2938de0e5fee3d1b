// For calls whose procedure the link cannot see. A pin is a variable that holds a procedure's
// device address, and that the host can ask for. From the pins of all files, the runtime makes a
// table of host and device addresses (runtime/procedures.c), which a translator searches.
#include "worker/fortran/program.h"

static void add_root(Program *program, LLVMValueRef variable) {
    openmp_export(variable);
    vec_push(program->worker->arena, &program->roots,
             ir_copy_name(program->worker->arena, variable));
}

void pins_require(Program *program, LLVMValueRef procedure) {
    Worker *worker = program->worker;
    if (!procedure || LLVMIsDeclaration(procedure) || ir_is_local(procedure) ||
        ir_is_kernel(procedure))
        return;
    const char *name = pin_name(worker->arena, ir_name(procedure));
    if (!LLVMGetNamedGlobal(worker->module, name))
        add_root(program, ir_add_variable(worker->module, name, procedure));
}

// Code elsewhere may call only what is declare target. A GPU keeps no more of that than a pointer
// or a table leads to, since the rest may need what no GPU has.
void pins_add(Program *program) {
    Worker *worker = program->worker;
    Map is_wanted = {0};
    vec_each (type, &program->types)
        vec_each (name, &(*type)->bindings)
            map_put(worker->arena, &is_wanted, *name, *name);
    vec_each (name, &program->facts.pointed_at)
        map_put(worker->arena, &is_wanted, *name, *name);
    vec_each (name, &program->facts.declared)
        if (!worker->is_for_gpu || map_get(&is_wanted, *name))
            pins_require(program, program_procedure(program, *name));
}

// The host's link tells from a translator's name which bindings an image calls.
LLVMValueRef pins_translator(Program *program, unsigned binding) {
    Worker *worker = program->worker;
    const char *name = translator_name(worker->arena, binding);
    LLVMValueRef translator = LLVMGetNamedFunction(worker->module, name);
    if (translator)
        return translator;
    LLVMTypeRef pointer = ir_pointer_type(worker->context),
                word = LLVMInt64TypeInContext(worker->context);
    if (!LLVMGetNamedGlobal(worker->module, PROCEDURE_TABLE_SYMBOL))
        add_root(program,
                 ir_add_variable(worker->module, PROCEDURE_TABLE_SYMBOL, LLVMConstNull(pointer)));
    translator =
        LLVMAddFunction(worker->module, name, LLVMFunctionType(pointer, &pointer, 1, false));
    LLVMBuilderRef builder = LLVMCreateBuilderInContext(worker->context);
    ir_start_function(builder, translator);
    ir_add_attribute(worker->context, translator, "noinline");
    LLVMValueRef address = LLVMBuildPtrToInt(builder, LLVMGetParam(translator, 0), word, "");
    address = ir_call(builder, worker->module, "__fatweld_translate", word, &address, 1);
    LLVMBuildRet(builder, LLVMBuildIntToPtr(builder, address, pointer, ""));
    LLVMDisposeBuilder(builder);
    return translator;
}
