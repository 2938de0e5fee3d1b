// A type that refers to itself, such as a list node, has type info whose initialisers form a
// cycle. LLVM's PTX writer stops at that, although PTX allows a variable to be declared before it
// is defined. So one variable of each cycle is declared under a second name, which the text loses.
#include "base/map.h"
#include "format/ptx.h"
#include "worker/core/worker.h"

#define SECOND_NAME_SUFFIX "$fatweld$declared"

typedef struct {
    Arena *arena;
    Map is_open; // each visited variable: to itself while its visit lasts, and then to null
    Map visited;
    Values cuts;
} Search;

static void visit(Search *search, LLVMValueRef global) {
    if (map_get_pointer(&search->is_open, global) && !values_contain(&search->cuts, global))
        vec_push(search->arena, &search->cuts, global);
    if (map_get_pointer(&search->visited, global) || !LLVMIsAGlobalVariable(global))
        return;
    map_put_pointer(search->arena, &search->visited, global, global);
    map_put_pointer(search->arena, &search->is_open, global, global);
    Values named = {0};
    ir_named_globals(search->arena, LLVMGetInitializer(global), &named);
    vec_each (other, &named)
        visit(search, *other);
    map_put_pointer(search->arena, &search->is_open, global, NULL);
}

static void cut(Worker *worker, LLVMValueRef global, size_t number) {
    if (ir_is_local(global)) { // ptxas lets only a linkable variable be declared first
        ir_rename(global, arena_printf(worker->arena, "fatweld$cycle%zu$%s", number,
                                       worker->first_unit_tag));
        LLVMSetLinkage(global, LLVMExternalLinkage);
    }
    LLVMValueRef declaration = LLVMAddGlobalInAddressSpace(
        worker->module, LLVMGlobalGetValueType(global),
        arena_printf(worker->arena, "%s" SECOND_NAME_SUFFIX, ir_name(global)),
        ir_address_space(global));
    LLVMReplaceAllUsesWith(global, declaration); // and in its annotations
    if (managed_is_annotated(worker, declaration))
        managed_annotate(worker, global);
}

void cycles_cut(Worker *worker) {
    Search search = {.arena = worker->arena};
    each_global (global, worker->module)
        visit(&search, global);
    for (size_t i = 0; i < search.cuts.count; i++)
        cut(worker, search.cuts.items[i], i);
}

// The text of a variable's definition, from its state space up to its initial value.
static Bytes shape_of(const PtxDeclaration *definition) {
    const uint8_t *start = definition->all.first[1].data;
    return (Bytes){start, (size_t)(definition->body.first[-1].data - start)};
}

// LLVM declares an array of bytes but defines one of words, and ptxas wants the two alike.
bool cycles_rejoin(Worker *worker, Bytes *text) {
    if (!bytes_contain(*text, SECOND_NAME_SUFFIX))
        return true;
    *text = bytes_of_string(
        text_replace(worker->arena, bytes_to_string(worker->arena, *text), SECOND_NAME_SUFFIX, ""));
    Ptx ptx;
    if (!ptx_read(worker->arena, *text, &ptx, worker->diag))
        return false;
    Map definitions = {0};
    vec_each (variable, &ptx.declarations)
        if (variable->kind == PTX_VARIABLE && variable->body.first)
            map_put(worker->arena, &definitions, variable->name, variable);
    PtxEditor editor = ptx_editor(worker->arena, *text);
    vec_each (declaration, &ptx.declarations) {
        const PtxDeclaration *definition = map_get(&definitions, declaration->name);
        if (!definition || declaration->is_defined)
            continue;
        ptx_editor_copy_up_to(&editor, declaration->all.first[1].data);
        buffer_add_bytes(&editor.new, shape_of(definition));
        ptx_editor_skip_to(&editor, declaration->all.end[-1].data);
    }
    *text = ptx_editor_finish(&editor);
    return true;
}
