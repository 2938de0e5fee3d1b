// Type-bound calls. The host's binding tables hold host procedures, so each indirect call first
// passes its callee through a translator, which swaps a host procedure for the device's procedure
// of the same name and leaves any other address alone.
//
// Under OpenMP a unit cannot know the overriding procedures of other units, so the translator
// searches a table that the runtime builds for the whole image. Otherwise the module is all that
// there is, and the translator compares with a slot for each procedure.
#include "device/worker/module_graph.h"

// A binary search. The table is a count, then pairs of host and device address (runtime/openmp.c).
#define SEARCHING_TRANSLATOR                                                                       \
    "define linkonce_odr hidden ptr @%s(ptr %%callee) noinline nounwind {\n"                       \
    "start:\n"                                                                                     \
    "  %%table = load ptr, ptr @" PROCEDURE_TABLE_SYMBOL "\n"                                      \
    "  %%is_unset = icmp eq ptr %%table, null\n"                                                   \
    "  br i1 %%is_unset, label %%unchanged, label %%prepare\n"                                     \
    "prepare:\n"                                                                                   \
    "  %%count = load i64, ptr %%table\n"                                                          \
    "  %%pairs = getelementptr i64, ptr %%table, i64 1\n"                                          \
    "  br label %%search\n"                                                                        \
    "search:\n"                                                                                    \
    "  %%low = phi i64 [0, %%prepare], [%%next_low, %%narrow]\n"                                   \
    "  %%high = phi i64 [%%count, %%prepare], [%%next_high, %%narrow]\n"                           \
    "  %%is_empty = icmp uge i64 %%low, %%high\n"                                                  \
    "  br i1 %%is_empty, label %%unchanged, label %%probe\n"                                       \
    "probe:\n"                                                                                     \
    "  %%sum = add i64 %%low, %%high\n"                                                            \
    "  %%middle = lshr i64 %%sum, 1\n"                                                             \
    "  %%pair = getelementptr {ptr, ptr}, ptr %%pairs, i64 %%middle\n"                             \
    "  %%host = load ptr, ptr %%pair\n"                                                            \
    "  %%is_found = icmp eq ptr %%host, %%callee\n"                                                \
    "  br i1 %%is_found, label %%found, label %%narrow\n"                                          \
    "narrow:\n"                                                                                    \
    "  %%is_above = icmp ult ptr %%host, %%callee\n"                                               \
    "  %%after = add i64 %%middle, 1\n"                                                            \
    "  %%next_low = select i1 %%is_above, i64 %%after, i64 %%low\n"                                \
    "  %%next_high = select i1 %%is_above, i64 %%high, i64 %%middle\n"                             \
    "  br label %%search\n"                                                                        \
    "found:\n"                                                                                     \
    "  %%second = getelementptr ptr, ptr %%pair, i64 1\n"                                          \
    "  %%device = load ptr, ptr %%second\n"                                                        \
    "  ret ptr %%device\n"                                                                         \
    "unchanged:\n"                                                                                 \
    "  ret ptr %%callee\n"                                                                         \
    "}\n"

static void add_procedures(Worker *worker, LLVMModuleRef tables, bool must_be_defined) {
    each_global (global, tables) {
        Values named = {0};
        if (type_info_kind(ir_name(global)))
            ir_named_globals(worker->arena, LLVMGetInitializer(global), &named);
        vec_each (value, &named) {
            LLVMValueRef own = LLVMGetNamedFunction(worker->module, ir_name(*value));
            if (own && !ir_is_local(own) && !(must_be_defined && LLVMIsDeclaration(own)) &&
                !values_contain(&worker->procedures, own))
                vec_push(worker->arena, &worker->procedures, own);
        }
    }
}

Values indirect_calls(Worker *worker) {
    Values calls = {0};
    each_function (function, worker->module)
        each_instruction (instruction, function)
            if (ir_is_indirect_call(instruction))
                vec_push(worker->arena, &calls, instruction);
    return calls;
}

static void pin(Worker *worker, LLVMValueRef procedure) {
    LLVMValueRef global = LLVMAddGlobal(worker->module, LLVMTypeOf(procedure),
                                        pin_name(worker->arena, ir_name(procedure)));
    LLVMSetInitializer(global, procedure);
    openmp_export(global);
}

// flang loads a binding's procedure as an integer, at a constant offset in the table.
unsigned binding_called(Worker *worker, LLVMValueRef callee) {
    LLVMValueRef load =
        LLVMIsAIntToPtrInst(callee) ? LLVMIsALoadInst(LLVMGetOperand(callee, 0)) : NULL;
    int64_t offset;
    if (!load ||
        !LLVMIsALoadInst(ir_strip_offsets(worker->module, LLVMGetOperand(load, 0), &offset)) ||
        offset < 0 || offset % BINDING_SIZE || offset / BINDING_SIZE >= BINDING_LIMIT)
        return BINDING_UNKNOWN;
    return (unsigned)(offset / BINDING_SIZE);
}

bool calls_find_procedures(Worker *worker) {
    bool is_openmp = worker->job.scope == STAGE_OPENMP_UNIT;
    if (!slots_are_wanted(worker) || (!is_openmp && !indirect_calls(worker).count))
        return true;
    add_procedures(worker, worker->module, false);
    LLVMModuleRef tables = worker->module;
    if (worker->job.binding_tables.size &&
        !parse_module(worker, worker->job.binding_tables, &tables))
        return false;
    // To name a procedure that the unit no longer uses could break the device link.
    add_procedures(worker, tables, true);
    if (is_openmp)
        numbering_warn(worker, tables);
    if (tables != worker->module)
        LLVMDisposeModule(tables);
    return true;
}

static void define_comparing(Worker *worker, LLVMValueRef translator, LLVMValueRef caller) {
    LLVMBuilderRef builder = worker->builder;
    LLVMSetLinkage(translator, LLVMInternalLinkage);
    LLVMPositionBuilderAtEnd(builder,
                             LLVMAppendBasicBlockInContext(worker->context, translator, ""));
    LLVMSetCurrentDebugLocation2(builder, NULL);
    LLVMValueRef callee = LLVMGetParam(translator, 0), result = callee;
    vec_each (procedure, &worker->procedures) {
        LLVMValueRef host =
            LLVMBuildLoad2(builder, LLVMTypeOf(callee), slot_for(worker, *procedure, caller), "");
        result = LLVMBuildSelect(builder, LLVMBuildICmp(builder, LLVMIntEQ, callee, host, ""),
                                 *procedure, result, "");
    }
    LLVMBuildRet(builder, result);
}

static bool link_searching(Worker *worker, const Strings *translators) {
    Buffer text = {.arena = worker->arena};
    buffer_printf(&text, "@" PROCEDURE_TABLE_SYMBOL " = global ptr null\n");
    vec_each (name, translators)
        buffer_printf(&text, SEARCHING_TRANSLATOR, *name);
    LLVMModuleRef module;
    if (!parse_module(worker, buffer_bytes(&text), &module) || !link_module(worker, module))
        return false;
    openmp_export(LLVMGetNamedGlobal(worker->module, PROCEDURE_TABLE_SYMBOL));
    return true;
}

bool calls_translate(Worker *worker) {
    bool is_openmp = worker->job.scope == STAGE_OPENMP_UNIT;
    if (!slots_are_wanted(worker) || !(is_openmp || worker->procedures.count ||
                                       module_has_type_info(worker, TYPE_INFO_BINDINGS)))
        return true;
    vec_each (procedure, &worker->procedures)
        if (is_openmp)
            pin(worker, *procedure);

    LLVMTypeRef pointer = LLVMPointerTypeInContext(worker->context, GENERIC_SPACE);
    LLVMTypeRef type = LLVMFunctionType(pointer, &pointer, 1, false);
    Strings undefined = {0};
    Values calls = indirect_calls(worker);
    vec_each (call, &calls) {
        LLVMValueRef callee = LLVMGetCalledValue(*call);
        const char *name = translator_name(worker->arena, binding_called(worker, callee));
        LLVMValueRef translator = LLVMGetNamedFunction(worker->module, name);
        if (!translator) {
            translator = LLVMAddFunction(worker->module, name, type);
            if (is_openmp)
                vec_push(worker->arena, &undefined, name);
            else
                define_comparing(worker, translator, ir_function_of(*call));
        }
        ir_insert_before(worker->builder, *call);
        LLVMSetOperand(*call, ir_operand_count(*call) - 1,
                       LLVMBuildCall2(worker->builder, type, translator, &callee, 1, ""));
    }
    return !undefined.count || link_searching(worker, &undefined);
}
