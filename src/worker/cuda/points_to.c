// A points-to analysis. It ignores the order of instructions, but it does know the fields of a
// structure, because a view or a Fortran descriptor often holds a pointer to read through beside
// one to write through.
//
// Each function is studied once, callees first, in terms of its own locals and of outer areas,
// which stand for whatever a caller may pass (areas.h). Its instructions are visited until no
// fact changes, and a call repeats the callee's effects (call_effects.h). Only recursion makes a
// function be studied again. Whatever is not understood makes its operands escape.
//
// A function has a budget of steps in proportion to its size, so the whole takes linear time. One
// that runs out counts as code that is not there.
#include "worker/cuda/points_to.h"

#include "base/map.h"
#include "base/text.h"
#include "worker/cuda/call_effects.h"

#include <string.h>

enum {
    STEPS_PER_FUNCTION = 500000,
    STEPS_PER_INSTRUCTION = 2000,
};

typedef struct Function Function;
typedef VEC(Function *) Functions;

struct Function {
    PointsTo *analysis;
    LLVMValueRef value;
    Memory memory;
    Map facts; // by instruction or parameter
    Facts returned;
    Functions callers;
    bool is_pending;
};

struct PointsTo {
    Arena *arena;
    LLVMModuleRef module;
    Map functions;
    Area foreign;
    Facts nothing, foreign_word, foreign_words; // of constants
    unsigned by_value_kind;
};

static bool is_abandoned(const Function *function) {
    return function->memory.steps_left < 0;
}

static int64_t size_of_type(const Function *function, LLVMTypeRef type) {
    return (int64_t)ir_size_of(function->analysis->module, type);
}

static int64_t size_of(const Function *function, LLVMValueRef value) {
    return size_of_type(function, LLVMTypeOf(value));
}

static Facts *facts_of(Function *function, LLVMValueRef value) {
    Facts *facts = map_get_pointer(&function->facts, value);
    if (!facts) {
        facts = arena_new(function->memory.arena, Facts);
        map_put_pointer(function->memory.arena, &function->facts, value, facts);
    }
    return facts;
}

static const Facts *operand_facts(Function *function, LLVMValueRef user, unsigned index) {
    const PointsTo *analysis = function->analysis;
    LLVMValueRef value = LLVMGetOperand(user, index);
    if (!LLVMIsAConstant(value))
        return facts_of(function, value);
    if (LLVMIsNull(value) || LLVMIsUndef(value))
        return &analysis->nothing;
    return size_of(function, value) > POINTER_SIZE ? &analysis->foreign_words
                                                   : &analysis->foreign_word;
}

static Area *local_of(Function *function, LLVMValueRef owner) {
    Facts *facts = facts_of(function, owner);
    if (!facts->count)
        vec_push(function->memory.arena, facts,
                 (Fact){0, memory_add_area(&function->memory, AREA_LOCAL), 0});
    return facts->items[0].target;
}

static Cause because_it(const Function *function, const char *what) {
    return (Cause){function->memory.name, what, ""};
}

static void give_up_on(Function *function, LLVMValueRef instruction, const char *what) {
    for (unsigned i = 0; i < ir_operand_count(instruction); i++)
        memory_escape(&function->memory, operand_facts(function, instruction, i),
                      because_it(function, what));
    facts_add_foreign(&function->memory, facts_of(function, instruction),
                      size_of(function, instruction));
}

static unsigned by_value_kind(void) {
    return LLVMGetEnumAttributeKindForName("byval", strlen("byval"));
}

// These two give the type of a parameter or an argument that is passed by value, and otherwise
// null.
static LLVMTypeRef copied_parameter(const PointsTo *analysis, LLVMValueRef owner, unsigned index) {
    LLVMAttributeRef attribute =
        LLVMGetEnumAttributeAtIndex(owner, index + 1, analysis->by_value_kind);
    return attribute ? LLVMGetTypeAttributeValue(attribute) : NULL;
}

static LLVMTypeRef copied_argument(const PointsTo *analysis, LLVMValueRef call, unsigned index) {
    LLVMAttributeRef attribute =
        LLVMGetCallSiteEnumAttribute(call, index + 1, analysis->by_value_kind);
    return attribute ? LLVMGetTypeAttributeValue(attribute) : NULL;
}

// The function whose body a call is sure to run, with the arguments as they are given; or null.
static LLVMValueRef known_callee(const PointsTo *analysis, LLVMValueRef instruction) {
    LLVMValueRef callee = ir_direct_callee(instruction);
    if (!callee || LLVMIsDeclaration(callee) || LLVMGetLinkage(callee) == LLVMWeakAnyLinkage ||
        LLVMGetLinkage(callee) == LLVMLinkOnceAnyLinkage ||
        LLVMGetFunctionCallConv(callee) == LLVMPTXKernelCallConv ||
        LLVMGetCalledFunctionType(instruction) != LLVMGlobalGetValueType(callee) ||
        LLVMIsFunctionVarArg(LLVMGlobalGetValueType(callee)))
        return NULL;
    for (unsigned i = 0; i < LLVMCountParams(callee); i++)
        if (!copied_parameter(analysis, callee, i) != !copied_argument(analysis, instruction, i))
            return NULL;
    return callee;
}

static bool is_harmless_intrinsic(const char *name) {
    return text_starts_with(name, "llvm.lifetime.") || text_starts_with(name, "llvm.dbg.") ||
           text_starts_with(name, "llvm.invariant.") || text_equal(name, "llvm.assume");
}

static void call_unknown(Function *function, LLVMValueRef call, Cause cause) {
    SCOPED_ARENA(arena);
    for (unsigned i = 0; i < LLVMGetNumArgOperands(call); i++) {
        const Facts *argument = operand_facts(function, call, i);
        LLVMTypeRef copied = copied_argument(function->analysis, call, i);
        Facts copy = {.scratch = &arena};
        if (copied)
            memory_read(&function->memory, &copy, argument, size_of_type(function, copied));
        memory_escape(&function->memory, copied ? &copy : argument, cause);
    }
    facts_add_foreign(&function->memory, facts_of(function, call), size_of(function, call));
}

// An argument that is not in memory is put into an area of its own for the length of the call.
static void call_known(Function *function, LLVMValueRef call, const Function *callee) {
    SCOPED_ARENA(arena);
    unsigned count = LLVMGetNumArgOperands(call);
    Facts *addresses = arena_array(&arena, Facts, count);
    Area *holders = arena_array(&arena, Area, count);
    for (unsigned i = 0; i < count; i++) {
        addresses[i].scratch = holders[i].contents.scratch = &arena;
        bool is_in_memory = copied_argument(function->analysis, call, i) != NULL;
        facts_add_all(&function->memory, is_in_memory ? &addresses[i] : &holders[i].contents,
                      operand_facts(function, call, i), 0);
        if (!is_in_memory)
            facts_add(&function->memory, &addresses[i], (Fact){0, &holders[i], 0});
    }
    call_effects_apply(&function->memory, &callee->memory, &callee->returned, addresses,
                       facts_of(function, call));
}

// A memcpy has no result, so the list of facts for its result is free to hold the bytes in transit.
static void visit_memory_copy(Function *function, LLVMValueRef call) {
    LLVMValueRef length = LLVMIsAConstantInt(LLVMGetOperand(call, 2));
    uint64_t size = length ? LLVMConstIntGetZExtValue(length) : ANY_SIZE;
    memory_copy(&function->memory, operand_facts(function, call, 0),
                operand_facts(function, call, 1), size < ANY_SIZE ? (int64_t)size : ANY_SIZE,
                facts_of(function, call));
}

static void visit_call(Function *function, LLVMValueRef call) {
    const char *name = function->memory.name;
    LLVMValueRef named = ir_direct_callee(call), known = known_callee(function->analysis, call);
    const Function *callee = known ? map_get_pointer(&function->analysis->functions, known) : NULL;
    if (callee && !is_abandoned(callee)) {
        call_known(function, call, callee);
    } else if (callee) {
        call_unknown(function, call,
                     (Cause){name, "passes its address to code that is too intricate to follow: ",
                             callee->memory.name});
    } else if (ir_is_memory_copy(call)) {
        visit_memory_copy(function, call);
    } else if (LLVMIsAMemSetInst(call)) {
        memory_write(&function->memory, operand_facts(function, call, 0), &(Facts){0}, name);
        memory_escape(&function->memory, operand_facts(function, call, 1),
                      because_it(function, "computes with its address"));
    } else if (!named || !is_harmless_intrinsic(ir_name(named))) {
        call_unknown(function, call,
                     (Cause){name, "passes its address to ",
                             named ? ir_name(named) : "code that is not known"});
    }
}

static void visit_gep(Function *function, LLVMValueRef gep) {
    int64_t distance;
    if (!ir_gep_offset(function->analysis->module, gep, &distance))
        distance = ANYWHERE;
    const Facts *base = operand_facts(function, gep, 0);
    int64_t position = size_of(function, gep) > POINTER_SIZE ? ANYWHERE : 0;
    for (size_t i = 0; i < base->count; i++)
        facts_add(&function->memory, facts_of(function, gep),
                  (Fact){position, base->items[i].target,
                         position_moved(base->items[i].offset, distance)});
    for (unsigned i = 1; i < ir_operand_count(gep); i++)
        memory_escape(&function->memory, operand_facts(function, gep, i),
                      because_it(function, "computes with its address"));
}

static void visit_load(Function *function, LLVMValueRef load) {
    const Facts *address = operand_facts(function, load, 0);
    if (LLVMGetVolatile(load) || LLVMGetOrdering(load) != LLVMAtomicOrderingNotAtomic)
        memory_observe(&function->memory, address,
                       because_it(function, "reads it as volatile or atomic"));
    memory_read(&function->memory, facts_of(function, load), address, size_of(function, load));
}

static int64_t field_offset(const Function *function, LLVMValueRef instruction) {
    LLVMTypeRef type = LLVMTypeOf(LLVMGetOperand(instruction, 0));
    uint64_t offset = 0;
    for (unsigned i = 0; i < LLVMGetNumIndices(instruction); i++) {
        offset +=
            ir_element_offset(function->analysis->module, type, LLVMGetIndices(instruction)[i]);
        type = ir_element_type(type, LLVMGetIndices(instruction)[i]);
    }
    return (int64_t)offset;
}

static void visit(Function *function, LLVMValueRef instruction) {
    Memory *memory = &function->memory;
    Facts *result = facts_of(function, instruction);
    LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
    memory->steps_left--;
    switch (opcode) {
    case LLVMAlloca:
        local_of(function, instruction);
        break;
    case LLVMGetElementPtr:
        visit_gep(function, instruction);
        break;
    case LLVMLoad:
        visit_load(function, instruction);
        break;
    case LLVMStore:
        memory_write(memory, operand_facts(function, instruction, 1),
                     operand_facts(function, instruction, 0), memory->name);
        break;
    case LLVMAtomicRMW:
    case LLVMAtomicCmpXchg:
        memory_write(memory, operand_facts(function, instruction, 0), &(Facts){0}, memory->name);
        give_up_on(function, instruction, "uses its address in an atomic operation");
        break;
    case LLVMAddrSpaceCast:
    case LLVMBitCast:
    case LLVMFreeze:
    case LLVMPHI:
    case LLVMSelect:
        for (unsigned i = opcode == LLVMSelect; i < ir_operand_count(instruction); i++)
            facts_add_all(memory, result, operand_facts(function, instruction, i), 0);
        if (opcode == LLVMAddrSpaceCast)
            memory_observe(memory, result,
                           because_it(function, "takes its address to lie in one kind of memory"));
        break;
    case LLVMExtractValue:
        facts_add_range(memory, result, operand_facts(function, instruction, 0),
                        field_offset(function, instruction), size_of(function, instruction));
        break;
    case LLVMInsertValue:
        facts_add_all(memory, result, operand_facts(function, instruction, 0), 0);
        facts_add_all(memory, result, operand_facts(function, instruction, 1),
                      field_offset(function, instruction));
        break;
    case LLVMICmp:
        memory_compare(memory, operand_facts(function, instruction, 0),
                       operand_facts(function, instruction, 1), memory->name);
        break;
    case LLVMCall:
        visit_call(function, instruction);
        break;
    case LLVMRet:
        if (ir_operand_count(instruction))
            memory_hand_out(memory, &function->returned, operand_facts(function, instruction, 0),
                            0);
        break;
    default:
        give_up_on(function, instruction, "computes with its address");
    }
}

// A kernel's arguments come from the host, which knows no thread's variables.
static void take_arguments(Function *function) {
    Memory *memory = &function->memory;
    bool is_kernel = LLVMGetFunctionCallConv(function->value) == LLVMPTXKernelCallConv;
    unsigned count = LLVMCountParams(function->value);
    for (unsigned i = 0; i < count && !is_kernel; i++)
        memory_add_area(memory, AREA_OUTER);
    for (unsigned i = 0; i < count; i++) {
        LLVMValueRef parameter = LLVMGetParam(function->value, i);
        LLVMTypeRef copied = copied_parameter(function->analysis, function->value, i);
        Fact argument = {0, is_kernel ? memory->foreign : memory->outers.items[i], 0};
        memory_read(memory,
                    copied ? &local_of(function, parameter)->contents
                           : facts_of(function, parameter),
                    &(Facts){.items = &argument, .count = 1},
                    size_of_type(function, copied ? copied : LLVMTypeOf(parameter)));
    }
}

static Function *add_function(PointsTo *analysis, LLVMValueRef value) {
    Function *function = arena_new(analysis->arena, Function);
    *function = (Function){analysis, value,
                           .memory = {analysis->arena, ir_name(value), &analysis->foreign,
                                      .steps_left = STEPS_PER_FUNCTION},
                           .is_pending = true};
    map_put_pointer(analysis->arena, &analysis->functions, value, function);
    take_arguments(function);
    return function;
}

// The functions that this one can reach and that are new, callees first. Calls may nest deeper than
// our own stack would allow.
static Functions add_reachable(PointsTo *analysis, Arena *arena, LLVMValueRef root) {
    typedef struct {
        Function *function;
        LLVMValueRef next;
    } Frame;
    VEC(Frame) stack = {0};
    Functions order = {0};
    vec_push(arena, &stack, (Frame){add_function(analysis, root), ir_first_instruction(root)});
    while (stack.count) {
        Frame top = *vec_last(&stack);
        if (!top.next) {
            vec_push(arena, &order, top.function);
            stack.count--;
            continue;
        }
        vec_last(&stack)->next = ir_next_instruction(top.next);
        top.function->memory.steps_left += is_abandoned(top.function) ? 0 : STEPS_PER_INSTRUCTION;
        LLVMValueRef called = known_callee(analysis, top.next);
        if (!called)
            continue;
        Function *callee = map_get_pointer(&analysis->functions, called);
        if (!callee) {
            callee = add_function(analysis, called);
            vec_push(arena, &stack, (Frame){callee, ir_first_instruction(called)});
        }
        vec_push(analysis->arena, &callee->callers, top.function);
    }
    return order;
}

// Returns whether its callers have anything to learn.
static bool study(Function *function) {
    Memory *memory = &function->memory;
    bool has_news = false;
    while (!is_abandoned(function)) {
        memory->has_changed = false;
        each_instruction (instruction, function->value)
            visit(function, instruction);
        memory_spread_escapes(memory);
        has_news |= memory->has_changed || is_abandoned(function);
        if (!memory->has_changed)
            break;
    }
    return has_news;
}

static void study_from(PointsTo *analysis, LLVMValueRef root) {
    SCOPED_ARENA(arena);
    Functions queue = add_reachable(analysis, &arena, root);
    for (size_t i = 0; i < queue.count; i++) {
        Function *function = queue.items[i];
        function->is_pending = false;
        if (!study(function))
            continue;
        vec_each (caller, &function->callers) {
            if (!(*caller)->is_pending)
                vec_push(&arena, &queue, *caller);
            (*caller)->is_pending = true;
        }
    }
}

PointsTo *points_to_new(Arena *arena, LLVMModuleRef module) {
    PointsTo *analysis = arena_new(arena, PointsTo);
    *analysis =
        (PointsTo){arena, module, .foreign = {AREA_FOREIGN}, .by_value_kind = by_value_kind()};
    vec_push(arena, &analysis->foreign_word, (Fact){0, &analysis->foreign, ANYWHERE});
    vec_push(arena, &analysis->foreign_words, (Fact){ANYWHERE, &analysis->foreign, ANYWHERE});
    return analysis;
}

bool points_to_is_by_value(LLVMValueRef kernel, unsigned number) {
    return LLVMGetEnumAttributeAtIndex(kernel, number, by_value_kind()) != NULL;
}

Fate points_to_follow(PointsTo *analysis, LLVMValueRef kernel, unsigned number) {
    if (!map_get_pointer(&analysis->functions, kernel))
        study_from(analysis, kernel);
    Function *function = map_get_pointer(&analysis->functions, kernel);
    const Area *area = local_of(function, LLVMGetParam(kernel, number - 1));
    Cause cause = is_abandoned(function) ? because_it(function, "is too intricate to follow")
                  : area->escapes.place  ? area->escapes
                                         : area->observed;
    return (Fate){area->written_in, cause.place ? arena_printf(analysis->arena, "%s %s%s",
                                                               cause.place, cause.what, cause.other)
                                                : NULL};
}
