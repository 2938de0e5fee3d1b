// PTX takes a global's address in one way, `mov` or `cvta.global` into a register. That becomes a
// load from the slot. A global address is its own generic address, so one load serves both.
#include "device/ptx_edit.h"

#include "typeinfo/ptx_graph.h"

// A statement of the form `operation register, descriptor`, perhaps with `+ offset`.
typedef struct {
    const Bytes *operation, *destination, *offset;
    Node *descriptor;
} AddressUse;

static bool read_address_use(const Graph *graph, PtxTokens statement, AddressUse *use) {
    const Bytes *token = ptx_operation(statement);
    ptrdiff_t length = statement.end - token;
    if ((length != 4 && !(length == 6 && bytes_equal(token[4], "+"))) ||
        !(bytes_equal(*token, "mov.u64") || bytes_equal(*token, "mov.b64") ||
          bytes_equal(*token, "cvta.global.u64")))
        return false;
    *use = (AddressUse){token, token + 1, length == 6 ? token + 5 : NULL,
                        ptx_graph_find_descriptor(graph, token + 3)};
    return use->descriptor != NULL;
}

static void fix_descriptors(PtxPlan *plan, PtxTokens tokens, const PtxDeclaration *user) {
    for (const Bytes *token = tokens.first; token != tokens.end; token++) {
        Node *descriptor = ptx_graph_find_descriptor(&plan->graph, token);
        if (!descriptor)
            continue;
        plan->has_fixed_type = true;
        descriptor->fixed_because =
            arena_printf(plan->graph.arena,
                         "%s uses the type's address where PTX cannot load it from a slot; give "
                         "fatweld the bitcode, or a cubin for each GPU",
                         user->name);
    }
}

static void find_fixed_descriptors(PtxPlan *plan) {
    vec_each (declaration, &plan->ptx->declarations) {
        PtxTokens body = declaration->body, statement;
        if (declaration->kind == PTX_VARIABLE && !type_info_kind(declaration->name))
            fix_descriptors(plan, body, declaration);
        while (declaration->kind != PTX_VARIABLE && ptx_next_statement(&body, &statement))
            if (!read_address_use(&plan->graph, statement, &(AddressUse){0}))
                fix_descriptors(plan, statement, declaration);
    }
}

static void add_existing_slots(Arena *arena, const Ptx *ptx, Strings *slots) {
    vec_each (declaration, &ptx->declarations)
        if (declaration->is_defined && slot_target(arena, declaration->name))
            vec_push(arena, slots, declaration->name);
}

PtxPlan ptx_plan(Arena *arena, const Ptx *ptx, ShareMode mode, const HostTypes *host) {
    PtxPlan plan = {.ptx = ptx, .graph = ptx_graph_build(arena, ptx)};
    Strings slots = {0};
    add_existing_slots(arena, ptx, &slots);
    if (slots.count)
        return plan;
    find_fixed_descriptors(&plan);
    plan.decision =
        privacy_decide(&plan.graph, &(ShareRules){mode, host, .keeps_initialisers = true});
    return plan;
}

const char *ptx_unit_tag(Arena *arena, const Ptx *ptx, const char *output_name) {
    Strings symbols = {0};
    vec_each (declaration, &ptx->declarations)
        vec_push(arena, &symbols, declaration->name);
    return unit_tag(arena, &symbols, output_name);
}

static void replace_use(PtxEditor *editor, PtxTokens statement, const AddressUse *use,
                        const char *slot) {
    Arena *arena = editor->new.arena;
    const char *destination = bytes_to_string(arena, *use->destination);
    ptx_editor_copy_up_to(editor, use->operation->data);
    buffer_printf(&editor->new, "ld.global.u64 \t%s, [%s]", destination, slot);
    if (use->offset) {
        const uint8_t *start = statement.first->data;
        const char *predicate =
            bytes_to_string(arena, (Bytes){start, (size_t)(use->operation->data - start)});
        buffer_printf(&editor->new, "; %sadd.s64 \t%s, %s, %s", predicate, destination, destination,
                      bytes_to_string(arena, *use->offset));
    }
    ptx_editor_skip_to(editor, statement.end->data);
}

static void annotate_managed(PtxEditor *editor, const PtxDeclaration *variable) {
    const Bytes *space = NULL;
    for (const Bytes *token = variable->all.first; token != variable->all.end; token++) {
        if (bytes_equal(*token, ".managed"))
            return;
        space = bytes_equal(*token, ".global") ? token : space;
    }
    if (!space)
        return;
    ptx_editor_copy_up_to(editor, space->data + space->size);
    buffer_printf(&editor->new, " .attribute(.managed)");
}

Bytes ptx_edit(Arena *arena, const PtxPlan *plan, const char *tag, const Strings *managed,
               Strings *slots) {
    const Ptx *ptx = plan->ptx;
    if (!ptx->declarations.count)
        return ptx->text;
    PtxEditor editor = ptx_editor(arena, ptx->text);
    ptx_editor_copy_up_to(&editor, ptx->declarations.items[0].all.first->data);
    Buffer start = editor.new; // the slots go after it, once they are known
    editor.new = (Buffer){.arena = arena};

    Strings added = {0};
    Map slot_of = {0}; // by descriptor
    vec_each (declaration, &ptx->declarations) {
        if (declaration->kind == PTX_VARIABLE && strings_contain(managed, declaration->name))
            annotate_managed(&editor, declaration);
        PtxTokens body = declaration->body, statement;
        AddressUse use;
        while (declaration->kind != PTX_VARIABLE && ptx_next_statement(&body, &statement)) {
            if (!read_address_use(&plan->graph, statement, &use) ||
                !privacy_is_shared(use.descriptor))
                continue;
            const char *slot = map_get_pointer(&slot_of, use.descriptor);
            if (!slot) {
                slot = slot_name(arena, use.descriptor->name, tag);
                map_put_pointer(arena, &slot_of, use.descriptor, slot);
                vec_push(arena, &added, slot);
            }
            replace_use(&editor, statement, &use, slot);
        }
    }

    vec_each (slot, &added)
        buffer_printf(&start, ".visible .global .attribute(.managed) .align 8 .u64 %s;\n", *slot);
    buffer_add_bytes(&start, ptx_editor_finish(&editor));
    add_existing_slots(arena, ptx, slots);
    strings_add_array(arena, slots, added.items, added.count);
    return buffer_bytes(&start);
}
