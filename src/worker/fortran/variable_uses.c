// Which variables a kernel reaches, and whether it may write one.
//
// An address is followed through all that is computed from it, and into the procedures that it is
// passed to. flang puts it in a descriptor on the stack to pass an array, so such a local is
// followed too, as a *holder*: any pointer that is read from one may be the address. Whatever else
// happens to an address counts as a write, which costs only a needless copy.
#include "worker/fortran/variables.h"

static void meet(Arena *arena, Reach *reach, LLVMValueRef value) {
    if (!value || !LLVMIsAConstant(value) || LLVMIsAConstantInt(value) ||
        map_get_pointer(&reach->is_reached, value))
        return;
    map_put_pointer(arena, &reach->is_reached, value, value);
    if (LLVMIsAGlobalValue(value))
        vec_push(arena, &reach->globals, value);
    else
        for (unsigned i = 0; i < ir_operand_count(value); i++)
            meet(arena, reach, LLVMGetOperand(value, i));
}

const char *storage_asked_for(LLVMValueRef instruction) {
    LLVMValueRef callee = ir_direct_callee(instruction);
    return callee ? text_after(ir_name(callee), COPY_OR_VARIABLE_PREFIX) : NULL;
}

// Beside stock code, a call through a pointer may lead to any procedure that has a pin.
static void meet_pinned(Program *program, Arena *arena, Reach *reach) {
    each_global (global, program->worker->module)
        if (pin_target(arena, ir_name(global)))
            meet(arena, reach, global);
}

Reach reach_of_kernel(Program *program, Arena *arena, LLVMValueRef kernel) {
    Reach reach = {0};
    bool has_met_pinned = !program->is_mixed;
    meet(arena, &reach, kernel);
    for (size_t i = 0; i < reach.globals.count; i++) {
        LLVMValueRef global = reach.globals.items[i];
        if (!LLVMIsAFunction(global)) {
            meet(arena, &reach,
                 LLVMIsAGlobalAlias(global) ? LLVMAliasGetAliasee(global)
                                            : LLVMGetInitializer(global));
            continue;
        }
        each_instruction (instruction, global) {
            for (unsigned j = 0; j < ir_operand_count(instruction); j++)
                meet(arena, &reach, LLVMGetOperand(instruction, j));
            if (!has_met_pinned && ir_is_indirect_call(instruction)) {
                has_met_pinned = true;
                meet_pinned(program, arena, &reach);
            }
        }
    }
    return reach;
}

typedef enum {
    ADDRESS,
    HOLDER,
    ROLE_COUNT,
} Role;

typedef struct {
    LLVMValueRef value;
    Role role;
} Lead;

typedef struct {
    Arena *arena;
    VEC(Lead) leads;
    Map seen[ROLE_COUNT];
} Trace;

static void follow(Trace *trace, LLVMValueRef value, Role role) {
    if (map_get_pointer(&trace->seen[role], value))
        return;
    map_put_pointer(trace->arena, &trace->seen[role], value, value);
    vec_push(trace->arena, &trace->leads, (Lead){value, role});
}

static bool is_integer(LLVMValueRef value) {
    return LLVMGetTypeKind(LLVMTypeOf(value)) == LLVMIntegerTypeKind;
}

// LLVM may copy a descriptor as integers, or as one value.
static bool may_be_pointer(LLVMValueRef value) {
    LLVMTypeKind kind = LLVMGetTypeKind(LLVMTypeOf(value));
    return is_integer(value) ? LLVMGetIntTypeWidth(LLVMTypeOf(value)) >= 8 * POINTER_SIZE
                             : kind == LLVMPointerTypeKind || kind == LLVMStructTypeKind ||
                                   kind == LLVMArrayTypeKind || kind == LLVMVectorTypeKind;
}

static bool is_kept_in_local(Trace *trace, LLVMValueRef place) {
    while (LLVMIsAGetElementPtrInst(place) || LLVMIsAAddrSpaceCastInst(place))
        place = LLVMGetOperand(place, 0);
    if (LLVMIsAAllocaInst(place))
        follow(trace, place, HOLDER);
    return LLVMIsAAllocaInst(place);
}

static bool call_is_harmless(Trace *trace, LLVMValueRef call, unsigned operand, Role role) {
    LLVMValueRef callee = ir_direct_callee(call);
    if (ir_is_memory_copy(call))
        return operand == 0 ? role == HOLDER
                            : operand != 1 || role == ADDRESS ||
                                  is_kept_in_local(trace, LLVMGetOperand(call, 0));
    if (!callee)
        return false;
    if (!LLVMIsDeclaration(callee) && operand < LLVMCountParams(callee)) {
        follow(trace, LLVMGetParam(callee, operand), role);
        return true;
    }
    static const char read_only[] = "readonly";
    return role == HOLDER ? ir_is_llvm_own(callee)
                          : LLVMGetEnumAttributeAtIndex(callee, operand + 1,
                                                        LLVMGetEnumAttributeKindForName(
                                                            read_only, strlen(read_only))) != NULL;
}

static bool use_is_harmless(Trace *trace, LLVMUseRef use, Role role) {
    LLVMValueRef user = LLVMGetUser(use), value = LLVMGetUsedValue(use);
    unsigned operand = ir_operand_number(use);
    switch (LLVMIsAInstruction(user) ? LLVMGetInstructionOpcode(user) : LLVMGetConstOpcode(user)) {
    case LLVMLoad:
        for (Role inner = 0; role == HOLDER && may_be_pointer(user) && inner < ROLE_COUNT; inner++)
            follow(trace, user, inner);
        return true;
    case LLVMStore:
        return operand == 1 ? role == HOLDER
                            : is_kept_in_local(trace, LLVMGetOperand(user, 1)) || is_integer(value);
    case LLVMGetElementPtr:
        if (operand == 0)
            follow(trace, user, role);
        return true;
    case LLVMExtractValue:
    case LLVMExtractElement:
    case LLVMInsertValue:
    case LLVMInsertElement:
    case LLVMAddrSpaceCast:
    case LLVMBitCast:
    case LLVMIntToPtr:
    case LLVMFreeze:
    case LLVMSelect:
    case LLVMPHI:
        if (may_be_pointer(user))
            follow(trace, user, role);
        return true;
    case LLVMPtrToInt:
        each_use (further, user)
            if (!LLVMIsAICmpInst(LLVMGetUser(further)))
                return false;
        return true;
    case LLVMCall:
        return call_is_harmless(trace, user, operand, role) || is_integer(value);
    default:
        return LLVMIsAICmpInst(user) || is_integer(value);
    }
}

bool reach_may_write(const Reach *reach, LLVMValueRef address, bool is_deep) {
    SCOPED_ARENA(arena);
    Trace trace = {.arena = &arena};
    follow(&trace, address, ADDRESS);
    if (is_deep)
        follow(&trace, address, HOLDER);
    for (size_t i = 0; i < trace.leads.count; i++)
        each_use (use, trace.leads.items[i].value) {
            LLVMValueRef user = LLVMGetUser(use);
            if (!map_get_pointer(&reach->is_reached,
                                 LLVMIsAInstruction(user) ? ir_function_of(user) : user))
                continue;
            if ((!LLVMIsAInstruction(user) && !LLVMIsAConstantExpr(user)) ||
                !use_is_harmless(&trace, use, trace.leads.items[i].role))
                return true;
        }
    return false;
}
