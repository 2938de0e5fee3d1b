// Before optimisation, each of the host's variables becomes a declaration, so that LLVM assumes
// nothing of its value and still knows that it is no other variable.
#include "worker/fortran/variables.h"

#include <ctype.h>
#include <inttypes.h>

#define DECLARATION_PREFIX "fatweld.variable."

Variable *variable_of(const Program *program, LLVMValueRef global) {
    return LLVMIsAGlobalVariable(global) ? map_get(&program->variables, ir_name(global)) : NULL;
}

const char *variable_name(Arena *arena, const char *symbol) {
    if (!text_starts_with(symbol, "_Q"))
        return text_equal(symbol, "__BLNK__") ? "blank COMMON"
               : text_ends_with(symbol, "_")
                   ? arena_printf(arena, "COMMON /%.*s/", (int)strlen(symbol) - 1, symbol)
                   : symbol;
    Buffer name = {.arena = arena};
    for (const char *letter = symbol + strlen("_Q"); *letter; letter++)
        if (!isupper((unsigned char)*letter))
            buffer_add(&name, letter, 1);
        else if (name.size && !isupper((unsigned char)letter[1]))
            buffer_printf(&name, "::");
    return buffer_text(&name);
}

static int compare_facts(const void *left, const void *right) {
    const VariableFact *a = left, *b = right;
    int order = strcmp(a->symbol, b->symbol);
    return order                    ? order
           : a->offset != b->offset ? ORDER(a->offset, b->offset)
                                    : ORDER(a->size, b->size);
}

// A block is cut wherever a member starts, unless some procedure declares one that runs on there.
static Variable *cut_into_members(Arena *arena, const VariableFacts *facts, uint64_t size) {
    Variable *first = NULL, *last = NULL;
    uint64_t end = 0;
    vec_each (fact, facts) {
        if (last && (fact->offset < end || fact->offset == last->fact.offset)) {
            last->fact.flags |= fact->offset == last->fact.offset
                                    ? fact->flags
                                    : VARIABLE_IS_COMPOUND | (fact->flags & VARIABLE_IS_TARGET);
            last->fact.type = *fact->type ? fact->type : last->fact.type;
        } else if (fact->offset < size) {
            Variable *member = arena_new(arena, Variable);
            first = first ? first : member;
            *member = (Variable){*fact, size, .first = first};
            member->fact.size = size - fact->offset;
            member->fact.flags |= first->fact.flags & (VARIABLE_IS_DECLARED | VARIABLE_IS_LINK);
            if (last) {
                last->fact.size = fact->offset - last->fact.offset;
                last->next = member;
            }
            last = member;
        }
        end = end > fact->offset + fact->size ? end : fact->offset + fact->size;
    }
    return first;
}

static LLVMValueRef address_in(Program *program, const Variable *first, uint64_t offset) {
    const Variable *member = first;
    while (member->next && member->next->fact.offset <= offset)
        member = member->next;
    return ir_const_offset(LLVMGetNamedGlobal(program->worker->module, member->declaration),
                           offset - member->fact.offset);
}

static const char *declaration_name(Arena *arena, const char *symbol, uint64_t offset) {
    return arena_printf(arena, DECLARATION_PREFIX "%s.%" PRIu64, symbol, offset);
}

static void declare_members(Program *program, LLVMValueRef global, Variable *first) {
    Worker *worker = program->worker;
    unsigned alignment =
        LLVMPreferredAlignmentOfGlobal(LLVMGetModuleDataLayout(worker->module), global);
    for (Variable *member = first; member; member = member->next) {
        member->declaration =
            declaration_name(worker->arena, member->fact.symbol, member->fact.offset);
        LLVMValueRef declaration = LLVMAddGlobalInAddressSpace(
            worker->module,
            LLVMArrayType2(LLVMInt8TypeInContext(worker->context), member->fact.size),
            member->declaration, ir_address_space(global));
        // A copy is aligned as the host's variable is, but by no more than a pointer.
        uint64_t bits = member->fact.offset | alignment | POINTER_SIZE;
        LLVMSetAlignment(declaration, (unsigned)(bits & -bits));
        map_put(worker->arena, &program->variables, member->declaration, member);
    }
    Values offsets = {0};
    each_use (use, global)
        if (first->next && LLVMIsAConstantExpr(LLVMGetUser(use)) &&
            LLVMGetConstOpcode(LLVMGetUser(use)) == LLVMGetElementPtr)
            vec_push(worker->arena, &offsets, LLVMGetUser(use));
    vec_each (address, &offsets) {
        int64_t offset;
        if (ir_gep_offset(worker->module, *address, &offset) && offset >= 0)
            LLVMReplaceAllUsesWith(*address, address_in(program, first, (uint64_t)offset));
    }
    LLVMReplaceAllUsesWith(global, address_in(program, first, 0));
    LLVMDeleteGlobal(global);
}

// What is declare target in this file, or is shared with native code, stays the image's own.
void variables_declare(Program *program) {
    Worker *worker = program->worker;
    if (!worker->job.is_whole_program)
        return;
    VariableFacts *all = &program->facts.variables;
    Map is_root = {0};
    vec_each (name, &program->roots)
        map_put(worker->arena, &is_root, *name, *name);
    vec_sort(all, compare_facts);
    for (size_t first = 0, end = 0; first < all->count; first = end) {
        const char *symbol = all->items[first].symbol;
        while (end < all->count && text_equal(all->items[end].symbol, symbol))
            end++;
        LLVMValueRef global = LLVMGetNamedGlobal(worker->module, symbol);
        if (!global || ir_is_local(global) || map_get(&is_root, symbol))
            continue;
        Variable *members = cut_into_members(
            worker->arena, &(VariableFacts){.items = all->items + first, .count = end - first},
            ir_size_of(worker->module, LLVMGlobalGetValueType(global)));
        if (members)
            declare_members(program, global, members);
    }
}

// OpenMP gives a region its own copy of a scalar. That stays, unless the variable is declare target
// or the program could see two values for it.
static LLVMValueRef choose(Program *program, const Reach *reach, LLVMValueRef call) {
    Worker *worker = program->worker;
    const char *symbol = storage_asked_for(call);
    uint64_t offset = LLVMConstIntGetZExtValue(LLVMGetOperand(call, 1));
    LLVMValueRef copy = LLVMGetOperand(call, 0), own = LLVMGetNamedGlobal(worker->module, symbol);
    const Variable *first =
        map_get(&program->variables, declaration_name(worker->arena, symbol, 0));
    if (!first)
        return own && strings_contain(&program->roots, symbol) ? ir_const_offset(own, offset)
                                                               : copy;
    int64_t ignored;
    LLVMValueRef address = address_in(program, first, offset),
                 member = ir_strip_offsets(worker->module, address, &ignored);
    bool is_shared = map_get_pointer(&reach->is_reached, member) &&
                     (reach_may_write(reach, call, false) || reach_may_write(reach, member, false));
    return is_shared || (first->fact.flags & (VARIABLE_IS_DECLARED | VARIABLE_IS_LINK)) ? address
                                                                                        : copy;
}

static void choose_in_kernel(Program *program, LLVMValueRef kernel) {
    SCOPED_ARENA(arena);
    Values calls = {0}, choices = {0};
    each_instruction (instruction, kernel)
        if (storage_asked_for(instruction))
            vec_push(&arena, &calls, instruction);
    Reach reach = calls.count ? reach_of_kernel(program, &arena, kernel) : (Reach){0};
    vec_each (call, &calls)
        vec_push(&arena, &choices, choose(program, &reach, *call));
    for (size_t i = 0; i < calls.count; i++) {
        ir_insert_before(program->worker->builder, calls.items[i]);
        ir_replace(calls.items[i], LLVMBuildPointerCast(program->worker->builder, choices.items[i],
                                                        LLVMTypeOf(calls.items[i]), ""));
    }
}

static bool starts_threads(Program *program, LLVMValueRef kernel) {
    SCOPED_ARENA(arena);
    Reach reach = reach_of_kernel(program, &arena, kernel);
    vec_each (global, &reach.globals)
        if (text_starts_with(ir_name(*global), "__kmpc_parallel") ||
            text_starts_with(ir_name(*global), "__kmpc_fork"))
            return true;
    return false;
}

void variables_study_kernels(Program *program) {
    bool has_threadprivate = false;
    vec_each (fact, &program->facts.variables)
        has_threadprivate |= fact->flags & VARIABLE_IS_THREADPRIVATE;
    vec_each (global, &program->reached) {
        if (!LLVMIsAFunction(*global))
            continue;
        choose_in_kernel(program, *global);
        if (has_threadprivate && ir_is_kernel(*global) && starts_threads(program, *global))
            ir_set_string_attribute(*global, STARTS_THREADS_ATTRIBUTE, "yes");
    }
}
