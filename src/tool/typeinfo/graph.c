#include "typeinfo/graph.h"

Node *graph_add(Graph *graph, const char *name, NodeKind kind, uint64_t size) {
    Node *node = arena_new(graph->arena, Node);
    *node = (Node){.name = name,
                   .kind = kind,
                   .type_info = kind == NODE_DATA ? type_info_kind(name) : TYPE_INFO_NONE,
                   .size = size};
    vec_push(graph->arena, &graph->nodes, node);
    if (!graph_find(graph, name))
        map_put(graph->arena, &graph->by_name, name, node);
    return node;
}

Node *graph_find(const Graph *graph, const char *name) {
    return map_get(&graph->by_name, name);
}

void graph_refer(Graph *graph, Node *from, Node *to) {
    if (from == to || (from->references.count && *vec_last(&from->references) == to))
        return;
    vec_push(graph->arena, &from->references, to);
    vec_push(graph->arena, &to->referrers, from);
}

void graph_refer_at(Graph *graph, Node *from, uint64_t offset, Node *to) {
    if (from->type_info == TYPE_INFO_BINDINGS && to->kind != NODE_DATA &&
        offset / BINDING_SIZE < BINDING_LIMIT)
        from->bindings_present |= (uint64_t)1 << (offset / BINDING_SIZE);
    graph_refer(graph, from, to);
}

const char *graph_type_names(Arena *arena, const Nodes *descriptors) {
    Strings names = {0};
    vec_each (node, descriptors)
        vec_push(arena, &names, fortran_type_name(arena, (*node)->name));
    strings_sort(&names);
    return strings_join(arena, &names, ", ");
}
