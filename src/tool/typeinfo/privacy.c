// Sharing must never make a program worse. Two things could:
//
// - The host's type info points at host procedures. If a kernel can call through it without
//   translating the callee, each type that leads to a procedure stays private. The Fortran runtime
//   translates nothing, but calls only finalisers, assignments and I/O procedures.
// - A type must have one address on the device. The host's copy of a type points at the host's
//   copies of its parent and components, so a private type makes private each type that refers
//   to it. Where initialisers are kept, the same holds the other way round.
#include "typeinfo/privacy.h"

#include "typeinfo/openmp_runtime.h"

#include <string.h>

#define PASS_SHARE_ALL "pass --share-types=all (-Wl,--fatweld-share-types=all when linking)"

static const char *const mode_names[] = {
    [SHARE_AUTO] = "auto", [SHARE_ALL] = "all", [SHARE_NONE] = "none"};

bool share_mode_parse(const char *text, ShareMode *mode) {
    for (size_t i = 0; i < COUNT_OF(mode_names); i++)
        if (text_equal(text, mode_names[i])) {
            *mode = (ShareMode)i;
            return true;
        }
    return false;
}

static void find_used(Graph *graph) {
    Nodes pending = {0};
    vec_each (node, &graph->nodes)
        if (!(*node)->type_info)
            vec_push(graph->arena, &pending, *node);
    for (size_t i = 0; i < pending.count; i++)
        vec_each (target, &pending.items[i]->references)
            if ((*target)->type_info && !(*target)->is_used) {
                (*target)->is_used = true;
                vec_push(graph->arena, &pending, *target);
            }
}

// A Fortran function that the image does not define may make any call, unless it is one of the
// Fortran runtime's plain enquiries.
static bool unseen_code_may_dispatch(const char *name) {
    static const char *const enquiries[] = {
        "ClassIs",
        "SameTypeAs",
        "ExtendsTypeOf",
        "ReportFatalUserError",
        "PointerAssociate",
        "PointerIsAssociated",
        "PointerIsAssociatedWith",
        "PointerNullifyDerived",
        "IsContiguous",
        "StopStatement",
        "StopStatementText",
    };
    const char *entry = text_after(name, "_FortranA");
    return entry ? !text_is_one_of(entry, enquiries) : text_starts_with(name, "_Q");
}

// A procedure's pin, or its slot, is what lets a translator find it.
static void find_translatable(Graph *graph) {
    vec_each (node, &graph->nodes) {
        const char *name = pin_target(graph->arena, (*node)->name);
        name = name ? name : slot_target(graph->arena, (*node)->name);
        Node *target = name ? graph_find(graph, name) : NULL;
        if (target && target->kind != NODE_DATA)
            target->is_translatable = true;
    }
}

// fatweld translates all of a function's indirect calls or none.
static bool note_translated_calls(const Node *function, Decision *decision) {
    bool translates = false;
    vec_each (target, &function->references) {
        unsigned binding;
        if (!translator_binding((*target)->name, &binding))
            continue;
        translates = true;
        decision->bindings_called |= binding < BINDING_LIMIT ? (uint64_t)1 << binding : 0;
    }
    decision->translates_calls |= translates;
    return translates;
}

static void reach(Graph *graph, const Node *from, Node *node, Nodes *pending) {
    if (node->type_info || node->is_reached)
        return;
    node->is_reached = true;
    node->reached_from = from;
    vec_push(graph->arena, pending, node);
}

static bool is_in_fortran_runtime(const Node *node) {
    return text_starts_with(node->name, "_Fortran") || strstr(node->name, "7Fortran7runtime");
}

// Whether the function is in the Fortran runtime, or is a helper that the runtime calls. Helpers
// from the C++ library cannot be told by name, so this follows their callers.
static bool runs_for_fortran_runtime(const Node *node) {
    while (!is_in_fortran_runtime(node) && !strstr(node->name, "_Q") && node->reached_from)
        node = node->reached_from;
    return is_in_fortran_runtime(node);
}

static void note_untranslated_call(const Node *caller, Decision *decision) {
    if (!runs_for_fortran_runtime(caller))
        decision->dispatcher = caller;
    else if (!decision->finaliser_caller)
        decision->finaliser_caller = caller;
}

// The walk stops at type info: a procedure there runs only if something dispatches first.
static void walk_from_kernels(Graph *graph, const ShareRules *rules, Decision *decision) {
    Nodes pending = {0};
    vec_each (node, &graph->nodes)
        if ((*node)->kind == NODE_KERNEL)
            reach(graph, NULL, *node, &pending);
    for (size_t i = 0; i < pending.count && !decision->dispatcher; i++) {
        const Node *node = pending.items[i];
        bool is_first_translation = !decision->translates_calls;
        bool translates = !rules->ignores_translators && note_translated_calls(node, decision);
        if ((node->calls_indirectly && !translates && !openmp_runtime_calls_only_bodies(node)) ||
            (node->kind == NODE_EXTERNAL_FUNCTION && unseen_code_may_dispatch(node->name)))
            note_untranslated_call(node, decision);
        vec_each (target, &node->references)
            reach(graph, node, *target, &pending);
        if (!translates || !is_first_translation)
            continue;
        vec_each (procedure, &graph->nodes)
            if ((*procedure)->is_translatable)
                reach(graph, node, *procedure, &pending);
    }
}

static bool lacks_device_procedure(const Node *node, const Decision *decision) {
    vec_each (target, &node->references)
        if ((*target)->kind != NODE_DATA && !(*target)->is_translatable)
            return true;
    uint64_t count = node->type_info == TYPE_INFO_BINDINGS ? node->size / BINDING_SIZE : 0;
    uint64_t bindings = count < BINDING_LIMIT ? ((uint64_t)1 << count) - 1 : UINT64_MAX;
    return decision->bindings_called & bindings & ~node->bindings_present;
}

// Whether the host's copy of this type info may point at a host procedure or variable, such as a
// default pointer target. A table of procedures always counts, because the device's copy of it
// omits those that the device lacks.
static bool leads_out_of_type_info(const Node *node) {
    if (node->type_info == TYPE_INFO_BINDINGS || node->type_info == TYPE_INFO_SPECIAL_BINDINGS ||
        node->type_info == TYPE_INFO_PROCEDURE_POINTERS)
        return true;
    vec_each (target, &node->references)
        if (!(*target)->type_info)
            return true;
    return false;
}

// The Fortran runtime calls special bindings, such as finalisers. It also gives a new object its
// default pointer targets, which in the host's type info are host variables.
static bool matters_to_fortran_runtime(const Node *node) {
    vec_each (target, &node->references)
        if (!(*target)->type_info && (*target)->kind == NODE_DATA)
            return true;
    return node->type_info == TYPE_INFO_SPECIAL_BINDINGS;
}

static Privacy own_privacy(const Node *node, const ShareRules *rules, const Decision *decision) {
    bool is_descriptor = node->type_info == TYPE_INFO_DESCRIPTOR;
    if (is_descriptor && rules->host && !node->host)
        return (Privacy){.cause = PRIVACY_NO_HOST_COPY};
    if (is_descriptor && node->fixed_because)
        return (Privacy){PRIVACY_FIXED, node->fixed_because};
    if (decision->dispatcher && leads_out_of_type_info(node))
        return (Privacy){.cause = PRIVACY_DISPATCH};
    if (decision->finaliser_caller && matters_to_fortran_runtime(node))
        return (Privacy){.cause = PRIVACY_FINALISER};
    if (decision->translates_calls && lacks_device_procedure(node, decision))
        return (Privacy){.cause = PRIVACY_NO_DEVICE_PROCEDURE};
    return (Privacy){0};
}

static bool leads_to_descriptor(const Node *node) {
    return node->type_info == TYPE_INFO_DESCRIPTOR || node->references.count;
}

static void spread_privacy(Graph *graph, const Node *source, const Nodes *neighbours,
                           Nodes *pending) {
    vec_each (neighbour, neighbours) {
        Node *node = *neighbour;
        if (!node->is_used || node->privacy.cause || !leads_to_descriptor(node))
            continue;
        node->privacy = source->privacy;
        if (node->privacy.cause == PRIVACY_NO_HOST_COPY)
            node->privacy.cause = PRIVACY_RELATED;
        vec_push(graph->arena, pending, node);
    }
}

Decision privacy_decide(Graph *graph, const ShareRules *rules) {
    Decision decision = {0};
    if (rules->mode == SHARE_NONE)
        return decision;
    find_used(graph);
    find_translatable(graph);
    if (rules->mode == SHARE_AUTO)
        walk_from_kernels(graph, rules, &decision);

    Nodes pending = {0};
    vec_each (entry, &graph->nodes) {
        Node *node = *entry;
        if (!node->is_used)
            continue;
        node->host = rules->host ? host_types_find(rules->host, node->name) : NULL;
        node->privacy = own_privacy(node, rules, &decision);
        if (node->privacy.cause)
            vec_push(graph->arena, &pending, node);
    }
    for (size_t i = 0; i < pending.count; i++) {
        const Node *node = pending.items[i];
        spread_privacy(graph, node, &node->referrers, &pending);
        if (rules->keeps_initialisers)
            spread_privacy(graph, node, &node->references, &pending);
    }
    vec_each (node, &graph->nodes)
        if (privacy_is_shared(*node))
            vec_push(graph->arena, &decision.shared, *node);
    return decision;
}

bool privacy_is_shared(const Node *node) {
    return node->type_info == TYPE_INFO_DESCRIPTOR && node->is_used && !node->privacy.cause;
}

// Users know the runtime's entry points better than its insides.
static const char *entry_point_name(const Node *node) {
    while (node->reached_from && runs_for_fortran_runtime(node->reached_from))
        node = node->reached_from;
    return node->name;
}

const char *privacy_explain(Arena *arena, Privacy privacy, const Decision *decision) {
    switch (privacy.cause) {
    case PRIVACY_FIXED:
        return privacy.detail;
    case PRIVACY_DISPATCH:
        return arena_printf(
            arena,
            "a kernel reaches %s, which could call a host procedure through a shared type; give "
            "its source to fatweld compile, or if it never does, " PASS_SHARE_ALL,
            decision->dispatcher->name);
    case PRIVACY_FINALISER:
        return arena_printf(arena,
                            "a kernel reaches %s, which could use the host's finaliser, defined "
                            "assignment, I/O or default pointer target through a shared type; if "
                            "it never does, " PASS_SHARE_ALL,
                            entry_point_name(decision->finaliser_caller));
    case PRIVACY_NO_DEVICE_PROCEDURE:
        return "a type-bound call on the device could reach a procedure that has no device "
               "version; declare it target, compile its unit through fatweld compile, and for a "
               "GPU link it into this file";
    case PRIVACY_RELATED:
        return "a related type has no copy on the host; use that type in host code too";
    default:
        return NULL;
    }
}

void privacy_warn(const Graph *graph, const Decision *decision, const char *place, Diag *diag) {
    SCOPED_ARENA(arena);
    Strings reasons = {0};
    Map types_by_reason = {0};
    vec_each (node, &graph->nodes) {
        if ((*node)->type_info != TYPE_INFO_DESCRIPTOR)
            continue;
        const char *reason = privacy_explain(&arena, (*node)->privacy, decision);
        if (!reason)
            continue;
        Nodes *types = map_get(&types_by_reason, reason);
        if (!types) {
            types = arena_new(&arena, Nodes);
            map_put(&arena, &types_by_reason, reason, types);
            vec_push(&arena, &reasons, reason);
        }
        vec_push(&arena, types, *node);
    }
    vec_each (reason, &reasons) {
        const Nodes *types = map_get(&types_by_reason, *reason);
        warn(diag, "%s: %s %s private to the device: %s", place, graph_type_names(&arena, types),
             types->count == 1 ? "stays" : "stay", *reason);
    }
}
