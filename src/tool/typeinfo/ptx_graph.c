// Makes a node of each PTX declaration, and a reference of each token in its body that names
// another. A call whose callee is not a declared name is an indirect call.
#include "typeinfo/ptx_graph.h"

Node *ptx_graph_find(const Graph *graph, const Bytes *token) {
    if (token->data[0] == '%' || token->data[0] == '.') // a register or a directive, as most are
        return NULL;
    SCOPED_ARENA(arena);
    return graph_find(graph, bytes_to_string(&arena, *token));
}

Node *ptx_graph_find_descriptor(const Graph *graph, const Bytes *token) {
    Node *node = bytes_start_with(*token, "_Q") ? ptx_graph_find(graph, token) : NULL;
    return node && node->type_info == TYPE_INFO_DESCRIPTOR ? node : NULL;
}

static NodeKind kind_of(const PtxDeclaration *declaration) {
    if (declaration->kind == PTX_VARIABLE)
        return NODE_DATA;
    if (!declaration->is_defined)
        return NODE_EXTERNAL_FUNCTION;
    return declaration->kind == PTX_KERNEL ? NODE_KERNEL : NODE_FUNCTION;
}

static bool calls_indirectly(const Graph *graph, PtxTokens body) {
    for (PtxTokens statement; ptx_next_statement(&body, &statement);) {
        const Bytes *callee = ptx_callee(statement);
        if (callee && !ptx_graph_find(graph, callee))
            return true;
    }
    return false;
}

Graph ptx_graph_build(Arena *arena, const Ptx *ptx) {
    Graph graph = {.arena = arena};
    vec_each (declaration, &ptx->declarations) {
        Node *node = graph_find(&graph, declaration->name);
        if (!node)
            graph_add(&graph, declaration->name, kind_of(declaration), declaration->size);
        else if (declaration->is_defined)
            node->kind = kind_of(declaration);
    }
    vec_each (declaration, &ptx->declarations) {
        Node *node = graph_find(&graph, declaration->name);
        for (const Bytes *token = declaration->body.first; token != declaration->body.end;
             token++) {
            Node *target = ptx_graph_find(&graph, token);
            if (target)
                graph_refer(&graph, node, target);
        }
        if (node->type_info && declaration->is_defined)
            node->contents = ptx_initial_value(arena, declaration);
        if (declaration->kind != PTX_VARIABLE && declaration->is_defined)
            node->calls_indirectly = calls_indirectly(&graph, declaration->body);
    }
    return graph;
}
