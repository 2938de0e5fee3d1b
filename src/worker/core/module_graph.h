// A module as a graph, for the decision in typeinfo/privacy.h.
#pragma once

#include "worker/core/worker.h"

typedef struct {
    Graph graph;
    Map nodes; // by LLVM value
} ModuleGraph;

// A quick test, to spare most modules the graph.
bool module_has_type_info(const Worker *worker, TypeInfoKind kind);

ModuleGraph module_graph_build(Worker *worker);
Node *module_graph_node(const ModuleGraph *graph, LLVMValueRef global);
bool module_graph_is_shared(const ModuleGraph *graph, LLVMValueRef value);
