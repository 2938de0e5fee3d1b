// Reads PTX as a graph, for the decision in privacy.h.
#pragma once

#include "format/ptx.h"
#include "typeinfo/graph.h"

Graph ptx_graph_build(Arena *arena, const Ptx *ptx);

// The node that a token names, or null.
Node *ptx_graph_find(const Graph *graph, const Bytes *token);
Node *ptx_graph_find_descriptor(const Graph *graph, const Bytes *token);
