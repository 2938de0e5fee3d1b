// Finds each descriptor that a global's initialiser names, with its offset. If the global is only
// ever copied, a store of the descriptor is added after each copy, and slots.c later makes that a
// load from the slot.
#include "worker/fortran/initialisers.h"

// A scalar in an initialiser that names a descriptor.
typedef struct {
    uint64_t offset;
    LLVMValueRef value, descriptor;
} Field;

typedef VEC(Field) Fields;

static void find_fields(Worker *worker, LLVMValueRef constant, uint64_t offset, Fields *fields) {
    if (ir_is_constant_aggregate(constant)) {
        for (unsigned i = 0; i < ir_operand_count(constant); i++)
            find_fields(worker, LLVMGetOperand(constant, i),
                        offset + ir_element_offset(worker->module, LLVMTypeOf(constant), i),
                        fields);
        return;
    }
    Values globals = {0};
    ir_named_globals(worker->arena, constant, &globals);
    vec_each (global, &globals)
        if (type_info_kind(ir_name(*global)) == TYPE_INFO_DESCRIPTOR)
            vec_push(worker->arena, fields, (Field){offset, constant, *global});
}

static Fields descriptor_fields(Worker *worker, LLVMValueRef global) {
    Fields fields = {0};
    if (!LLVMIsDeclaration(global) && !ir_is_llvm_own(global) && !type_info_kind(ir_name(global)))
        find_fields(worker, LLVMGetInitializer(global), 0, &fields);
    return fields;
}

static bool is_copy_from(LLVMValueRef user, LLVMValueRef pointer) {
    return ir_is_memory_copy(user) && LLVMGetOperand(user, 0) != pointer &&
           LLVMIsAConstantInt(LLVMGetOperand(user, 2));
}

static bool is_load_of_whole(Worker *worker, LLVMValueRef user, LLVMValueRef global) {
    int64_t offset;
    return LLVMIsALoadInst(user) && LLVMTypeOf(user) == LLVMGlobalGetValueType(global) &&
           ir_strip_offsets(worker->module, LLVMGetOperand(user, 0), &offset) == global && !offset;
}

// Collects the instructions that copy from the global. False if it is used in any other way.
static bool find_copies(Worker *worker, LLVMValueRef global, LLVMValueRef pointer, Values *copies) {
    bool only_copied = true;
    each_use (use, pointer) {
        LLVMValueRef user = LLVMGetUser(use);
        int64_t offset;
        if (is_copy_from(user, pointer) || is_load_of_whole(worker, user, global))
            vec_push(worker->arena, copies, user);
        else if (user != global && ir_strip_offsets(worker->module, user, &offset) == global)
            only_copied &= find_copies(worker, global, user, copies);
        else
            only_copied = false;
    }
    return only_copied;
}

static bool can_be_mended(Worker *worker, LLVMValueRef global) {
    // Each unit that uses a linkonce global has a copy of its own, and mends its own uses.
    bool all_uses_are_here =
        ir_is_local(global) || LLVMGetLinkage(global) == LLVMLinkOnceODRLinkage;
    return LLVMIsGlobalConstant(global) && all_uses_are_here &&
           find_copies(worker, global, global, &(Values){0});
}

void initialisers_find_leaks(Worker *worker, const ModuleGraph *graph) {
    each_global (global, worker->module) {
        Fields fields = descriptor_fields(worker, global);
        if (!fields.count || can_be_mended(worker, global))
            continue;
        const char *reason = arena_printf(worker->arena,
                                          "the initial value of device variable %s holds the "
                                          "type's address; make that variable local",
                                          ir_name(global));
        vec_each (field, &fields)
            module_graph_node(graph, field->descriptor)->fixed_because = reason;
    }
}

static void mend_copy(Worker *worker, LLVMValueRef copy, const Field *field) {
    int64_t start;
    ir_strip_offsets(worker->module, LLVMGetOperand(copy, 1), &start);
    uint64_t at = field->offset - (uint64_t)start;
    uint64_t length = LLVMConstIntGetZExtValue(LLVMGetOperand(copy, 2));
    if (at >= length || length - at < POINTER_SIZE)
        return;
    ir_insert_before(worker->builder, LLVMGetNextInstruction(copy));
    LLVMValueRef index = LLVMConstInt(LLVMInt64TypeInContext(worker->context), at, false);
    LLVMValueRef place = LLVMBuildGEP2(worker->builder, LLVMInt8TypeInContext(worker->context),
                                       LLVMGetOperand(copy, 0), &index, 1, "");
    LLVMValueRef store = LLVMBuildStore(worker->builder, field->value, place);
    ir_copy_mmra(copy, store);
}

void initialisers_mend_copies(Worker *worker, const ModuleGraph *graph) {
    each_global (global, worker->module) {
        Fields fields = descriptor_fields(worker, global);
        Values copies = {0};
        if (fields.count && LLVMIsGlobalConstant(global))
            find_copies(worker, global, global, &copies);
        vec_each (copy, &copies)
            vec_each (field, &fields) {
                if (!module_graph_is_shared(graph, field->descriptor))
                    continue;
                if (LLVMIsALoadInst(*copy))
                    LLVMReplaceAllUsesWith(*copy, LLVMGetInitializer(global));
                else
                    mend_copy(worker, *copy, field);
            }
    }
}
