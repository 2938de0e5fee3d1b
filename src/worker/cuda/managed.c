// Makes variables managed. LLVM 22 takes that only from !nvvm.annotations, and silently drops it
// unless the variable is in the global address space.
#include "device/protocol.h"
#include "worker/core/worker.h"

#include <fatweld/managed.h>
#include <string.h>

#define ANNOTATIONS "nvvm.annotations"

static bool is_managed_key(LLVMValueRef operand) {
    unsigned length = 0;
    const char *key = operand ? LLVMGetMDString(operand, &length) : NULL;
    return key && bytes_equal((Bytes){(const uint8_t *)key, length}, "managed");
}

// Each annotation is a global followed by pairs of a key and a value.
static Map annotated_globals(Worker *worker) {
    Values globals = {0};
    unsigned count = LLVMGetNamedMetadataNumOperands(worker->module, ANNOTATIONS);
    LLVMValueRef *nodes = arena_array(worker->arena, LLVMValueRef, count);
    LLVMGetNamedMetadataOperands(worker->module, ANNOTATIONS, nodes);
    for (unsigned i = 0; i < count; i++)
        for (unsigned key = 1; key < ir_operand_count(nodes[i]); key += 2)
            if (is_managed_key(LLVMGetOperand(nodes[i], key)))
                ir_named_globals(worker->arena, LLVMGetOperand(nodes[i], 0), &globals);
    Map set = {0};
    vec_each (global, &globals)
        map_put_pointer(worker->arena, &set, *global, *global);
    return set;
}

bool managed_is_annotated(Worker *worker, LLVMValueRef global) {
    Map annotated = annotated_globals(worker);
    return map_get_pointer(&annotated, global);
}

void managed_annotate(Worker *worker, LLVMValueRef global) {
    LLVMMetadataRef operands[] = {
        LLVMValueAsMetadata(global),
        LLVMMDStringInContext2(worker->context, "managed", strlen("managed")),
        LLVMValueAsMetadata(LLVMConstInt(LLVMInt32TypeInContext(worker->context), 1, false))};
    LLVMMetadataRef node = LLVMMDNodeInContext2(worker->context, operands, COUNT_OF(operands));
    LLVMAddNamedMetadataOperand(worker->module, ANNOTATIONS,
                                LLVMMetadataAsValue(worker->context, node));
}

static LLVMValueRef move_to_global_space(Worker *worker, LLVMValueRef old) {
    const char *name = arena_printf(worker->arena, "%s", ir_name(old));
    LLVMValueRef moved =
        LLVMAddGlobalInAddressSpace(worker->module, LLVMGlobalGetValueType(old), "", GLOBAL_SPACE);
    if (!LLVMIsDeclaration(old))
        LLVMSetInitializer(moved, LLVMGetInitializer(old));
    LLVMSetLinkage(moved, LLVMGetLinkage(old));
    LLVMSetVisibility(moved, LLVMGetVisibility(old));
    LLVMSetAlignment(moved, LLVMGetAlignment(old));
    size_t count;
    LLVMValueMetadataEntry *entries = LLVMGlobalCopyAllMetadata(old, &count);
    for (unsigned i = 0; i < count; i++)
        LLVMGlobalSetMetadata(moved, LLVMValueMetadataEntriesGetKind(entries, i),
                              LLVMValueMetadataEntriesGetMetadata(entries, i));
    LLVMDisposeValueMetadataEntries(entries);

    LLVMReplaceAllUsesWith(old, LLVMConstAddrSpaceCast(moved, LLVMTypeOf(old)));
    LLVMDeleteGlobal(old);
    ir_rename(moved, name);
    return moved;
}

static bool make_managed(Worker *worker, LLVMValueRef global, bool is_annotated) {
    unsigned space = ir_address_space(global);
    if (space != GENERIC_SPACE && space != GLOBAL_SPACE)
        return fail(worker->diag, "%s cannot be managed: it is in %s memory, not global memory",
                    ir_name(global), space == SHARED_SPACE ? "shared" : "constant or local");
    if (LLVMIsGlobalConstant(global))
        return fail(worker->diag, "%s cannot be managed: it is a constant", ir_name(global));
    if (space == GENERIC_SPACE)
        global = move_to_global_space(worker, global);
    if (space == GENERIC_SPACE || !is_annotated)
        managed_annotate(worker, global);
    LLVMSetExternallyInitialized(global, !LLVMIsDeclaration(global));
    return true;
}

// FATWELD_MANAGED puts a variable in a section, which means nothing to PTX.
static bool take_from_headers_section(LLVMValueRef global) {
    const char *section = LLVMGetSection(global);
    bool is_in_it = section && text_equal(section, FATWELD_MANAGED_SECTION);
    if (is_in_it)
        LLVMSetSection(global, "");
    return is_in_it;
}

bool managed_apply(Worker *worker) {
    Map annotated = annotated_globals(worker);
    Values requested = {0}, chosen = {0};
    vec_each (name, &worker->job.options->managed) {
        LLVMValueRef global;
        if (!lookup_user_name(worker, *name, false, &global))
            return false;
        if (global && worker->job.is_openmp && !worker->job.is_whole_program)
            warn(worker->diag,
                 "%s: under OpenMP, host code keeps its own copy of %s, which only `target update` "
                 "brings up to date%s",
                 worker->name, *name,
                 worker->is_for_gpu ? "" : "; and a CPU device has no managed memory");
        if (worker->is_for_gpu)
            vec_push(worker->arena, &requested, global);
    }
    each_global (global, worker->module)
        if (take_from_headers_section(global) || values_contain(&requested, global) ||
            map_get_pointer(&annotated, global))
            vec_push(worker->arena, &chosen, global);
    vec_each (global, &chosen)
        if (!make_managed(worker, *global, map_get_pointer(&annotated, *global)))
            return false;
    return true;
}

void managed_report(Worker *worker) {
    Map annotated = annotated_globals(worker);
    each_global (global, worker->module) {
        if (LLVMIsDeclaration(global) || !map_get_pointer(&annotated, global))
            continue;
        if (slot_target(worker->arena, ir_name(global))) {
            report(REPORT_SLOT, ir_name(global));
            continue;
        }
        uint64_t size = ir_size_of(worker->module, LLVMGlobalGetValueType(global));
        report_json(REPORT_MANAGED,
                    json_pack("[oI]", json_of_exact_text(ir_name(global)), (json_int_t)size));
    }
}
