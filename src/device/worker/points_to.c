// A points-to analysis in Andersen's style: it ignores the order of instructions and tells no two
// calls of a function apart, but it does know the fields of a structure, because a view or a
// Fortran descriptor often holds a pointer to read through beside one to write through.
//
// A region is a local variable or a by-value parameter. All other memory is one foreign region.
// A fact says that some bytes of a value or a region may hold a pointer into a region. Facts only
// grow, so the instructions are visited until none changes. Whatever is not understood makes its
// operands escape, and what an escaped region holds escapes with it.
#include "device/worker/points_to.h"

#include "base/text.h"

#include <string.h>

#define ANYWHERE INT64_MIN

typedef struct Region Region;

typedef struct {
    int64_t position; // of the pointer, in whatever holds it
    Region *target;
    int64_t offset; // in the target
} Fact;

typedef VEC(Fact) Facts;

struct Region {
    Facts contents;
    bool is_parameter; // of the kernel
    Fate fate;
};

typedef struct {
    Arena *arena;
    LLVMModuleRef module;
    Map facts, results, regions; // by value, by function, by alloca or parameter
    VEC(Region *) all_regions;
    Region foreign;
    Values functions;
    const char *place; // the function being visited
    bool has_changed;
} Analysis;

static int64_t moved(int64_t position, int64_t distance) {
    int64_t sum;
    return position == ANYWHERE || distance == ANYWHERE ||
                   __builtin_add_overflow(position, distance, &sum)
               ? ANYWHERE
               : sum;
}

static void add_fact(Analysis *analysis, Facts *facts, Fact fact) {
    vec_each (known, facts) {
        if (known->position != fact.position || known->target != fact.target)
            continue;
        // Two offsets become any offset, or a loop over an array would never settle.
        analysis->has_changed |= known->offset != fact.offset && known->offset != ANYWHERE;
        known->offset = known->offset == fact.offset ? fact.offset : ANYWHERE;
        return;
    }
    vec_push(analysis->arena, facts, fact);
    analysis->has_changed = true;
}

// By index, because the two lists may be one.
static void add_all(Analysis *analysis, Facts *to, const Facts *from, int64_t distance) {
    for (size_t i = 0, count = from->count; i < count; i++) {
        Fact fact = from->items[i];
        fact.position = moved(fact.position, distance);
        add_fact(analysis, to, fact);
    }
}

static int64_t size_of(const Analysis *analysis, LLVMValueRef value) {
    return (int64_t)ir_size_of(analysis->module, LLVMTypeOf(value));
}

static void add_foreign(Analysis *analysis, Facts *facts, int64_t size) {
    add_fact(analysis, facts,
             (Fact){size > POINTER_SIZE ? ANYWHERE : 0, &analysis->foreign, ANYWHERE});
}

static Facts *facts_in(Analysis *analysis, Map *map, LLVMValueRef key) {
    Facts *facts = map_get_pointer(map, key);
    if (!facts) {
        facts = arena_new(analysis->arena, Facts);
        map_put_pointer(analysis->arena, map, key, facts);
    }
    return facts;
}

static Facts *facts_of(Analysis *analysis, LLVMValueRef value) {
    Facts *facts = facts_in(analysis, &analysis->facts, value);
    if (LLVMIsAConstant(value) && !LLVMIsNull(value) && !LLVMIsUndef(value))
        add_foreign(analysis, facts, size_of(analysis, value));
    return facts;
}

static Facts *operand_facts(Analysis *analysis, LLVMValueRef user, unsigned index) {
    return facts_of(analysis, LLVMGetOperand(user, index));
}

static Region *region_of(Analysis *analysis, LLVMValueRef owner) {
    Region *region = map_get_pointer(&analysis->regions, owner);
    if (!region) {
        region = arena_new(analysis->arena, Region);
        map_put_pointer(analysis->arena, &analysis->regions, owner, region);
        vec_push(analysis->arena, &analysis->all_regions, region);
        add_fact(analysis, facts_of(analysis, owner), (Fact){0, region, 0});
    }
    return region;
}

static void escape_region(Analysis *analysis, Region *region, const char *cause) {
    if (region->fate.escapes)
        return;
    region->fate.escapes = cause;
    add_foreign(analysis, &region->contents, INT64_MAX);
}

static void escape(Analysis *analysis, const Facts *facts, const char *what, const char *other) {
    for (size_t i = 0; i < facts->count; i++)
        if (!facts->items[i].target->fate.escapes) {
            escape_region(analysis, facts->items[i].target,
                          arena_printf(analysis->arena, "%s %s%s", analysis->place, what, other));
            analysis->has_changed = true;
        }
}

// For uses that matter to a parameter itself, but not to a local that holds its address.
static void escape_parameters(Analysis *analysis, const Facts *facts, const char *what) {
    for (size_t i = 0; i < facts->count; i++)
        if (facts->items[i].target->is_parameter)
            escape(analysis, &(Facts){.items = &facts->items[i], .count = 1}, what, "");
}

// Adds what lies in a range of bytes, with positions counted from the range's start.
static void add_range(Analysis *analysis, Facts *to, const Facts *from, int64_t start,
                      int64_t size) {
    for (size_t i = 0, count = from->count; i < count; i++) {
        Fact fact = from->items[i];
        int64_t at = start == ANYWHERE ? ANYWHERE : moved(fact.position, -start);
        if (at != ANYWHERE && (at >= size || at <= -POINTER_SIZE))
            continue;
        bool is_whole = at != ANYWHERE && at >= 0 && size - at >= POINTER_SIZE;
        fact.position = is_whole ? at : size <= POINTER_SIZE ? 0 : ANYWHERE;
        add_fact(analysis, to, fact);
    }
}

static void read_memory(Analysis *analysis, Facts *to, const Facts *address, int64_t size) {
    for (size_t i = 0; i < address->count; i++)
        add_range(analysis, to, &address->items[i].target->contents, address->items[i].offset,
                  size);
}

static void write_memory(Analysis *analysis, const Facts *address, const Facts *value) {
    for (size_t i = 0; i < address->count; i++) {
        Fact place = address->items[i];
        if (!place.target->fate.written_in)
            place.target->fate.written_in = analysis->place;
        if (place.target == &analysis->foreign)
            escape(analysis, value, "stores its address outside the thread's own variables", "");
        else
            add_all(analysis, &place.target->contents, value, place.offset);
    }
}

static void give_up_on(Analysis *analysis, LLVMValueRef instruction, const char *what,
                       const char *other) {
    for (unsigned i = 0; i < ir_operand_count(instruction); i++)
        escape(analysis, operand_facts(analysis, instruction, i), what, other);
    add_foreign(analysis, facts_of(analysis, instruction), size_of(analysis, instruction));
}

static LLVMTypeRef by_value_type(LLVMAttributeRef attribute) {
    return attribute ? LLVMGetTypeAttributeValue(attribute) : NULL;
}

static unsigned by_value_kind(void) {
    return LLVMGetEnumAttributeKindForName("byval", strlen("byval"));
}

static bool has_known_body(LLVMValueRef call, LLVMValueRef callee) {
    return callee && !LLVMIsDeclaration(callee) && LLVMGetLinkage(callee) != LLVMWeakAnyLinkage &&
           LLVMGetLinkage(callee) != LLVMLinkOnceAnyLinkage &&
           LLVMGetCalledFunctionType(call) == LLVMGlobalGetValueType(callee) &&
           !LLVMIsFunctionVarArg(LLVMGlobalGetValueType(callee));
}

static bool is_harmless_intrinsic(const char *name) {
    return text_starts_with(name, "llvm.lifetime.") || text_starts_with(name, "llvm.dbg.") ||
           text_starts_with(name, "llvm.invariant.") || text_equal(name, "llvm.assume");
}

static void pass_argument(Analysis *analysis, LLVMValueRef call, LLVMValueRef callee,
                          unsigned index) {
    bool is_known = has_known_body(call, callee);
    Facts *argument = operand_facts(analysis, call, index), copy = {0};
    LLVMTypeRef copied =
        by_value_type(LLVMGetCallSiteEnumAttribute(call, index + 1, by_value_kind()));
    if (copied) {
        bool had_changed = analysis->has_changed;
        read_memory(analysis, &copy, argument, (int64_t)ir_size_of(analysis->module, copied));
        analysis->has_changed = had_changed;
    }
    if (!is_known)
        escape(analysis, copied ? &copy : argument, "passes its address to ",
               callee ? ir_name(callee) : "code that is not known");
    else if (copied)
        add_all(analysis, &region_of(analysis, LLVMGetParam(callee, index))->contents, &copy, 0);
    else
        add_all(analysis, facts_of(analysis, LLVMGetParam(callee, index)), argument, 0);
}

static void visit_call(Analysis *analysis, LLVMValueRef call) {
    LLVMValueRef callee = ir_direct_callee(call);
    Facts *result = facts_of(analysis, call);
    if (ir_is_memory_copy(call)) { // it has no result, so its facts can hold the bytes in transit
        LLVMValueRef length = LLVMIsAConstantInt(LLVMGetOperand(call, 2));
        read_memory(analysis, result, operand_facts(analysis, call, 1),
                    length ? LLVMConstIntGetSExtValue(length) : INT64_MAX);
        write_memory(analysis, operand_facts(analysis, call, 0), result);
        return;
    }
    if (LLVMIsAMemSetInst(call)) {
        write_memory(analysis, operand_facts(analysis, call, 0), operand_facts(analysis, call, 1));
        return;
    }
    if (callee && is_harmless_intrinsic(ir_name(callee)))
        return;
    for (unsigned i = 0; i < LLVMGetNumArgOperands(call); i++)
        pass_argument(analysis, call, callee, i);
    if (!has_known_body(call, callee)) {
        add_foreign(analysis, result, size_of(analysis, call));
        return;
    }
    if (!map_get_pointer(&analysis->results, callee))
        vec_push(analysis->arena, &analysis->functions, callee);
    add_all(analysis, result, facts_in(analysis, &analysis->results, callee), 0);
}

static void visit_gep(Analysis *analysis, LLVMValueRef gep) {
    int64_t distance;
    if (!ir_gep_offset(analysis->module, gep, &distance))
        distance = ANYWHERE;
    const Facts *base = operand_facts(analysis, gep, 0);
    for (size_t i = 0; i < base->count; i++)
        add_fact(analysis, facts_of(analysis, gep),
                 (Fact){size_of(analysis, gep) > POINTER_SIZE ? ANYWHERE : 0, base->items[i].target,
                        moved(base->items[i].offset, distance)});
    for (unsigned i = 1; i < ir_operand_count(gep); i++)
        escape(analysis, operand_facts(analysis, gep, i), "computes with its address", "");
}

// A test for null, or between places in one parameter, comes out the same wherever that lies.
static void visit_comparison(Analysis *analysis, LLVMValueRef comparison) {
    const Facts *sides[] = {operand_facts(analysis, comparison, 0),
                            operand_facts(analysis, comparison, 1)};
    bool is_mixed = false;
    vec_each (left, sides[0])
        vec_each (right, sides[1])
            is_mixed |= left->target != right->target;
    for (size_t i = 0; i < COUNT_OF(sides) && is_mixed; i++)
        escape_parameters(analysis, sides[i], "compares its address with another");
}

static int64_t field_offset(const Analysis *analysis, LLVMValueRef instruction) {
    LLVMTypeRef type = LLVMTypeOf(LLVMGetOperand(instruction, 0));
    uint64_t offset = 0;
    for (unsigned i = 0; i < LLVMGetNumIndices(instruction); i++) {
        offset += ir_element_offset(analysis->module, type, LLVMGetIndices(instruction)[i]);
        type = ir_element_type(type, LLVMGetIndices(instruction)[i]);
    }
    return (int64_t)offset;
}

static void visit(Analysis *analysis, LLVMValueRef instruction) {
    Facts *result = facts_of(analysis, instruction);
    LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
    switch (opcode) {
    case LLVMAlloca:
        region_of(analysis, instruction);
        break;
    case LLVMGetElementPtr:
        visit_gep(analysis, instruction);
        break;
    case LLVMLoad:
        if (LLVMGetVolatile(instruction) ||
            LLVMGetOrdering(instruction) != LLVMAtomicOrderingNotAtomic)
            escape_parameters(analysis, operand_facts(analysis, instruction, 0),
                              "reads it as volatile or atomic");
        read_memory(analysis, result, operand_facts(analysis, instruction, 0),
                    size_of(analysis, instruction));
        break;
    case LLVMStore:
        write_memory(analysis, operand_facts(analysis, instruction, 1),
                     operand_facts(analysis, instruction, 0));
        break;
    case LLVMAtomicRMW:
    case LLVMAtomicCmpXchg:
        write_memory(analysis, operand_facts(analysis, instruction, 0), &(Facts){0});
        give_up_on(analysis, instruction, "uses its address in an atomic operation", "");
        break;
    case LLVMAddrSpaceCast:
    case LLVMBitCast:
    case LLVMFreeze:
    case LLVMPHI:
    case LLVMSelect:
        for (unsigned i = opcode == LLVMSelect; i < ir_operand_count(instruction); i++)
            add_all(analysis, result, operand_facts(analysis, instruction, i), 0);
        if (opcode == LLVMAddrSpaceCast)
            escape_parameters(analysis, result, "takes its address to lie in one kind of memory");
        break;
    case LLVMExtractValue:
        add_range(analysis, result, operand_facts(analysis, instruction, 0),
                  field_offset(analysis, instruction), size_of(analysis, instruction));
        break;
    case LLVMInsertValue:
        add_all(analysis, result, operand_facts(analysis, instruction, 0), 0);
        add_all(analysis, result, operand_facts(analysis, instruction, 1),
                field_offset(analysis, instruction));
        break;
    case LLVMICmp:
        visit_comparison(analysis, instruction);
        break;
    case LLVMCall:
        visit_call(analysis, instruction);
        break;
    case LLVMRet:
        if (ir_operand_count(instruction))
            add_all(analysis, facts_in(analysis, &analysis->results, ir_function_of(instruction)),
                    operand_facts(analysis, instruction, 0), 0);
        break;
    default:
        give_up_on(analysis, instruction, "computes with its address", "");
    }
}

static void spread_escapes(Analysis *analysis) {
    vec_each (entry, &analysis->all_regions) {
        const Region *holder = *entry;
        for (size_t i = 0; holder->fate.escapes && i < holder->contents.count; i++) {
            Region *held = holder->contents.items[i].target;
            analysis->has_changed |= !held->fate.escapes;
            escape_region(analysis, held, holder->fate.escapes);
        }
    }
}

bool points_to_is_by_value(LLVMValueRef kernel, unsigned number) {
    return LLVMGetEnumAttributeAtIndex(kernel, number, by_value_kind()) != NULL;
}

const Fate *points_to_follow(Arena *arena, LLVMModuleRef module, LLVMValueRef kernel) {
    Analysis analysis = {.arena = arena, .module = module};
    escape_region(&analysis, &analysis.foreign, "");
    unsigned count = LLVMCountParams(kernel);
    for (unsigned i = 0; i < count; i++) {
        Facts *facts = facts_of(&analysis, LLVMGetParam(kernel, i));
        if (points_to_is_by_value(kernel, i + 1)) {
            Region *region = region_of(&analysis, LLVMGetParam(kernel, i));
            region->is_parameter = true;
            facts = &region->contents;
        }
        add_foreign(&analysis, facts, INT64_MAX);
    }
    vec_push(arena, &analysis.functions, kernel);
    do {
        analysis.has_changed = false;
        for (size_t i = 0; i < analysis.functions.count; i++) {
            analysis.place = ir_name(analysis.functions.items[i]);
            each_instruction (instruction, analysis.functions.items[i])
                visit(&analysis, instruction);
        }
        spread_escapes(&analysis);
    } while (analysis.has_changed);

    Fate *fates = arena_array(arena, Fate, count);
    for (unsigned i = 0; i < count; i++)
        if (points_to_is_by_value(kernel, i + 1))
            fates[i] = region_of(&analysis, LLVMGetParam(kernel, i))->fate;
    return fates;
}
