// The plain form becomes LLVM 22's own intrinsic. The exclusive form becomes inline assembly,
// in PTX whose version is then raised.
#include "device/worker/tensor_memory.h"

#include <inttypes.h>
#include <string.h>

#define EXCLUSIVE_PTX_VERSION "9.4"

enum {
    COLUMN_STEP = 32,
    MAX_PLAIN_COLUMNS = 512,
    TENSOR_SPACE = 6,
};

static const char *operation_of(LLVMValueRef instruction, bool *is_assembly) {
    if (!LLVMIsACallInst(instruction))
        return NULL;
    LLVMValueRef callee = LLVMGetCalledValue(instruction);
    size_t length;
    *is_assembly = LLVMIsAInlineAsm(callee) != NULL;
    return *is_assembly ? text_after(LLVMGetInlineAsmAsmString(callee, &length), "tcgen05.")
                        : text_after(ir_name(callee), "llvm.nvvm.tcgen05.");
}

bool tensor_call_read(LLVMValueRef instruction, TensorCall *call) {
    bool is_assembly;
    const char *operation = operation_of(instruction, &is_assembly);
    if (!operation ||
        !(text_starts_with(operation, "alloc.") || text_starts_with(operation, "dealloc.")))
        return false;
    LLVMValueRef flag = !is_assembly && LLVMGetNumArgOperands(instruction) == 3
                            ? LLVMIsAConstantInt(LLVMGetOperand(instruction, 2))
                            : NULL;
    *call = (TensorCall){.is_alloc = operation[0] == 'a',
                         .is_exclusive = is_assembly ? strstr(operation, ".exclusive") != NULL
                                                     : flag && !LLVMIsNull(flag),
                         .cta_group = strstr(operation, is_assembly ? "::2" : ".cg2") ? '2' : '1'};
    return true;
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
    return call.is_alloc ? space == GENERIC_SPACE || space == SHARED_SPACE : space == TENSOR_SPACE;
}

static bool check_call(Worker *worker, LLVMValueRef instruction, TensorCall call) {
    const char *place =
        arena_printf(worker->arena, "tcgen05.%s in %s", call.is_alloc ? "alloc" : "dealloc",
                     ir_name(ir_function_of(instruction)));
    if (!has_known_shape(instruction, call))
        return fail(worker->diag,
                    "%s must take an address, an i32 count, and perhaps a constant i1", place);
    LLVMValueRef count = LLVMIsAConstantInt(LLVMGetOperand(instruction, 1));
    int64_t columns = count ? LLVMConstIntGetSExtValue(count) : COLUMN_STEP;
    if (call.is_exclusive && (columns <= 0 || columns % COLUMN_STEP))
        return fail(worker->diag,
                    "%s has %" PRId64
                    " columns; with exclusive, that must be a positive multiple of %d",
                    place, columns, COLUMN_STEP);
    if (!call.is_exclusive &&
        (columns < COLUMN_STEP || columns > MAX_PLAIN_COLUMNS || (columns & (columns - 1))))
        return fail(worker->diag,
                    "%s has %" PRId64 " columns; that must be a power of two from %d to %d", place,
                    columns, COLUMN_STEP, MAX_PLAIN_COLUMNS);
    return true;
}

static LLVMValueRef lowered_callee(Worker *worker, LLVMModuleRef module, TensorCall call,
                                   LLVMTypeRef type, bool is_shared) {
    const char *operation = call.is_alloc ? "alloc" : "dealloc";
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
        call.cta_group, is_shared ? ".shared::cta" : "", call.is_alloc ? "[$0]" : "$0");
    const char *constraints = call.is_alloc ? "l,r,~{memory}" : "r,r,~{memory}";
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
                tensor_call_read(LLVMGetUser(use), &call))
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
