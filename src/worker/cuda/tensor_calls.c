// Checks calls to the tcgen05 intrinsics that allocate and free tensor memory, and lowers the form
// with an "exclusive" argument, which LLVM 22 does not know. Where that is false, the call becomes
// LLVM 22's own intrinsic. Where it is true, the call becomes inline assembly, and the PTX version
// is raised.
#include "worker/cuda/tensor_memory.h"

#include <inttypes.h>
#include <string.h>

#define EXCLUSIVE_PTX_VERSION "9.4"

enum {
    MAX_COLUMNS = 512,
    MAX_EXCLUSIVE_COLUMNS_OF_SM_107 = 576,
    TENSOR_SPACE = 6,
};

static const char *const operation_names[] = {[TENSOR_ALLOC] = "alloc",
                                              [TENSOR_DEALLOC] = "dealloc",
                                              [TENSOR_RELINQUISH] = "relinquish_alloc_permit"};

static const char *operation_of(LLVMValueRef instruction, bool *is_assembly) {
    if (!LLVMIsACallInst(instruction))
        return NULL;
    LLVMValueRef callee = LLVMGetCalledValue(instruction);
    size_t length;
    *is_assembly = LLVMIsAInlineAsm(callee) != NULL;
    return *is_assembly ? text_after(LLVMGetInlineAsmAsmString(callee, &length), "tcgen05.")
                        : text_after(ir_name(callee), "llvm.nvvm.tcgen05.");
}

// A user's own assembly may have its operands in any order.
static unsigned columns_of(LLVMValueRef instruction, const char *assembly) {
    LLVMValueRef count =
        LLVMGetNumArgOperands(instruction) >= 2 && (!assembly || text_ends_with(assembly, ", $1;"))
            ? LLVMIsAConstantInt(LLVMGetOperand(instruction, 1))
            : NULL;
    uint64_t columns = count ? LLVMConstIntGetZExtValue(count) : 0;
    return columns <= MAX_EXCLUSIVE_COLUMNS_OF_SM_107 ? (unsigned)columns : 0;
}

bool tensor_call_read(LLVMValueRef instruction, TensorCall *call) {
    bool is_assembly;
    const char *operation = operation_of(instruction, &is_assembly);
    if (!operation)
        return false;
    if (text_starts_with(operation, "relinq")) {
        *call = (TensorCall){.operation = TENSOR_RELINQUISH};
        return true;
    }
    if (!text_starts_with(operation, "alloc.") && !text_starts_with(operation, "dealloc."))
        return false;
    LLVMValueRef flag = !is_assembly && LLVMGetNumArgOperands(instruction) == 3
                            ? LLVMIsAConstantInt(LLVMGetOperand(instruction, 2))
                            : NULL;
    *call = (TensorCall){operation[0] == 'a' ? TENSOR_ALLOC : TENSOR_DEALLOC,
                         .is_exclusive = is_assembly ? strstr(operation, ".exclusive") != NULL
                                                     : flag && !LLVMIsNull(flag),
                         .columns = columns_of(instruction, is_assembly ? operation : NULL),
                         .cta_group = strstr(operation, is_assembly ? "::2" : ".cg2") ? '2' : '1'};
    return true;
}

static const char *place_of(Worker *worker, LLVMValueRef instruction, TensorCall call) {
    return arena_printf(worker->arena, "tcgen05.%s in %s", operation_names[call.operation],
                        ir_name(ir_function_of(instruction)));
}

static bool has_too_many_columns(Worker *worker, const char *place, int64_t columns) {
    return fail(worker->diag,
                "%s has %" PRId64
                " columns; with exclusive, that must be at most %d, or %d on sm_107",
                place, columns, MAX_COLUMNS, MAX_EXCLUSIVE_COLUMNS_OF_SM_107);
}

static bool has_known_shape(LLVMValueRef instruction, TensorCall call) {
    unsigned count = LLVMGetNumArgOperands(instruction);
    if (count < 2 || count > 3 ||
        (count == 3 && !LLVMIsAConstantInt(LLVMGetOperand(instruction, 2))))
        return false;
    LLVMValueRef address = LLVMGetOperand(instruction, 0);
    LLVMContextRef context = LLVMGetValueContext(instruction);
    if (LLVMGetTypeKind(LLVMTypeOf(address)) != LLVMPointerTypeKind ||
        LLVMTypeOf(instruction) != LLVMVoidTypeInContext(context) ||
        LLVMTypeOf(LLVMGetOperand(instruction, 1)) != LLVMInt32TypeInContext(context))
        return false;
    unsigned space = ir_address_space(address);
    return call.operation == TENSOR_ALLOC ? space == GENERIC_SPACE || space == SHARED_SPACE
                                          : space == TENSOR_SPACE;
}

static bool check_call(Worker *worker, LLVMValueRef instruction, TensorCall call) {
    const char *place = place_of(worker, instruction, call);
    if (!has_known_shape(instruction, call))
        return fail(worker->diag,
                    "%s must take an address, an i32 count, and perhaps a constant i1", place);
    LLVMValueRef count = LLVMIsAConstantInt(LLVMGetOperand(instruction, 1));
    int64_t columns = count ? LLVMConstIntGetSExtValue(count) : TENSOR_COLUMN_STEP;
    if (call.is_exclusive && (columns <= 0 || columns % TENSOR_COLUMN_STEP))
        return fail(worker->diag,
                    "%s has %" PRId64
                    " columns; with exclusive, that must be a positive multiple of %d",
                    place, columns, TENSOR_COLUMN_STEP);
    if (call.is_exclusive && columns > MAX_EXCLUSIVE_COLUMNS_OF_SM_107)
        return has_too_many_columns(worker, place, columns);
    if (!call.is_exclusive &&
        (columns < TENSOR_COLUMN_STEP || columns > MAX_COLUMNS || (columns & (columns - 1))))
        return fail(worker->diag,
                    "%s has %" PRId64 " columns; that must be a power of two from %d to %d", place,
                    columns, TENSOR_COLUMN_STEP, MAX_COLUMNS);
    return true;
}

static LLVMValueRef lowered_callee(Worker *worker, LLVMModuleRef module, TensorCall call,
                                   LLVMTypeRef type, bool is_shared) {
    const char *operation = operation_names[call.operation];
    bool is_alloc = call.operation == TENSOR_ALLOC;
    if (!call.is_exclusive) {
        const char *name = arena_printf(worker->arena, "llvm.nvvm.tcgen05.%s%s.cg%c", operation,
                                        is_shared ? ".shared" : "", call.cta_group);
        LLVMValueRef known = LLVMGetNamedFunction(module, name);
        if (known && LLVMGlobalGetValueType(known) == type)
            return known;
        if (known) // the new form under the old name; its other calls are still to be recognised
            ir_rename(known, arena_printf(worker->arena, "%s.new", name));
        return LLVMAddFunction(module, name, type);
    }
    const char *text = arena_printf(
        worker->arena, "tcgen05.%s.exclusive.cta_group::%c.sync.aligned%s.b32 %s, $1;", operation,
        call.cta_group, is_shared ? ".shared::cta" : "", is_alloc ? "[$0]" : "$0");
    const char *constraints = is_alloc ? "l,r,~{memory}" : "r,r,~{memory}";
    return LLVMGetInlineAsm(type, text, strlen(text), constraints, strlen(constraints), true, false,
                            LLVMInlineAsmDialectATT, false);
}

static void lower(Worker *worker, LLVMModuleRef module, LLVMValueRef old, TensorCall call) {
    LLVMValueRef args[] = {LLVMGetOperand(old, 0), LLVMGetOperand(old, 1)};
    LLVMTypeRef types[] = {LLVMTypeOf(args[0]), LLVMTypeOf(args[1])};
    LLVMTypeRef type = LLVMFunctionType(LLVMTypeOf(old), types, COUNT_OF(types), false);
    LLVMValueRef callee =
        lowered_callee(worker, module, call, type, ir_address_space(args[0]) == SHARED_SPACE);
    ir_insert_before(worker->builder, old);
    LLVMValueRef lowered = LLVMBuildCall2(worker->builder, type, callee, args, COUNT_OF(args), "");
    unsigned convergent = LLVMGetEnumAttributeKindForName("convergent", strlen("convergent"));
    LLVMAddCallSiteAttribute(lowered, (LLVMAttributeIndex)LLVMAttributeFunctionIndex,
                             LLVMCreateEnumAttribute(worker->context, convergent, 0));
    ir_copy_mmra(old, lowered);
    LLVMValueRef declaration = LLVMGetCalledValue(old);
    LLVMInstructionEraseFromParent(old);
    if (!LLVMGetFirstUse(declaration))
        LLVMDeleteFunction(declaration);
}

bool tensor_calls_lower(Worker *worker, LLVMModuleRef module) {
    Values calls = {0};
    TensorCall call;
    each_function (function, module)
        each_use (use, function)
            if (ir_direct_callee(LLVMGetUser(use)) == function &&
                tensor_call_read(LLVMGetUser(use), &call) && call.operation != TENSOR_RELINQUISH)
                vec_push(worker->arena, &calls, LLVMGetUser(use));
    vec_each (instruction, &calls) {
        tensor_call_read(*instruction, &call);
        if (!check_call(worker, *instruction, call))
            return false;
        if (LLVMGetNumArgOperands(*instruction) == 3)
            lower(worker, module, *instruction, call);
    }
    // A declaration of the new form that nothing calls would still fail verification.
    for (LLVMValueRef function = LLVMGetFirstFunction(module), next; function; function = next) {
        next = LLVMGetNextFunction(function);
        if (text_starts_with(ir_name(function), "llvm.nvvm.tcgen05.") && !LLVMGetFirstUse(function))
            LLVMDeleteFunction(function);
    }
    return true;
}

bool tensor_calls_suit(Worker *worker, Arch arch) {
    bool has_tensor_memory = arch.suffix && arch.sm >= 100 && arch.sm < 120;
    TensorCall call;
    each_function (function, worker->module)
        each_instruction (instruction, function) {
            if (!tensor_call_read(instruction, &call))
                continue;
            if (!has_tensor_memory)
                return fail(worker->diag,
                            "%s needs tensor memory, which code for %s cannot use; compile for "
                            "sm_100, sm_103 or sm_110 with the suffix a or f",
                            place_of(worker, instruction, call), arch_name(worker->arena, arch));
            if (call.is_exclusive && call.columns > MAX_COLUMNS && arch.sm != 107)
                return has_too_many_columns(worker, place_of(worker, instruction, call),
                                            call.columns);
        }
    return true;
}

Bytes tensor_set_ptx_version(Arena *arena, Bytes ptx) {
    if (!bytes_contain(ptx, "alloc.exclusive.cta_group"))
        return ptx;
    const char *text = bytes_to_string(arena, ptx), *line = strstr(text, "\n.version ");
    if (!line)
        return ptx;
    return bytes_of_string(arena_printf(arena, "%.*s\n.version " EXCLUSIVE_PTX_VERSION "%s",
                                        (int)(line - text), text,
                                        line + 1 + strcspn(line + 1, "\n")));
}
