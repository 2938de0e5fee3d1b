// Makes a node of each function and variable, and an edge for each global that its code or its
// initialiser names. Cubins, PTX and CPU images give the same kind of graph, so one decision serves
// them all.
#include "worker/core/module_graph.h"

bool module_has_type_info(const Worker *worker, TypeInfoKind kind) {
    each_global (global, worker->module)
        if (type_info_kind(ir_name(global)) == kind)
            return true;
    return false;
}

Node *module_graph_node(const ModuleGraph *graph, LLVMValueRef global) {
    return map_get_pointer(&graph->nodes, global);
}

bool module_graph_is_shared(const ModuleGraph *graph, LLVMValueRef value) {
    const Node *node = module_graph_node(graph, value);
    return node && privacy_is_shared(node);
}

static void add_node(ModuleGraph *graph, LLVMValueRef global, NodeKind kind) {
    if (ir_is_llvm_own(global))
        return;
    Arena *arena = graph->graph.arena;
    Node *node = graph_add(&graph->graph, arena_printf(arena, "%s", ir_name(global)), kind,
                           ir_size_of(LLVMGetGlobalParent(global), LLVMGlobalGetValueType(global)));
    map_put_pointer(arena, &graph->nodes, global, node);
}

static void add_references(ModuleGraph *graph, Node *from, uint64_t offset, LLVMValueRef constant) {
    SCOPED_ARENA(arena);
    Values globals = {0};
    ir_named_globals(&arena, constant, &globals);
    vec_each (global, &globals) {
        Node *to = module_graph_node(graph, *global);
        if (from && to)
            graph_refer_at(&graph->graph, from, offset, to);
    }
}

// An array is taken element by element, to tell which bindings a table has.
static void add_initialiser(ModuleGraph *graph, LLVMValueRef global) {
    Node *node = module_graph_node(graph, global);
    LLVMValueRef value = LLVMGetInitializer(global);
    if (!value || !LLVMIsAConstantArray(value)) {
        add_references(graph, node, 0, value);
        return;
    }
    for (unsigned i = 0; i < ir_operand_count(value); i++)
        add_references(graph, node,
                       ir_element_offset(LLVMGetGlobalParent(global), LLVMTypeOf(value), i),
                       LLVMGetOperand(value, i));
}

ModuleGraph module_graph_build(Worker *worker) {
    ModuleGraph graph = {.graph = {.arena = worker->arena}};
    each_global (global, worker->module)
        add_node(&graph, global, NODE_DATA);
    each_function (function, worker->module)
        add_node(&graph, function,
                 LLVMIsDeclaration(function) ? NODE_EXTERNAL_FUNCTION
                 : ir_is_kernel(function)    ? NODE_KERNEL
                                             : NODE_FUNCTION);

    each_global (global, worker->module)
        add_initialiser(&graph, global);
    each_function (function, worker->module) {
        Node *node = module_graph_node(&graph, function);
        if (!node)
            continue;
        // In a part of a program, kernels elsewhere may call whatever it exports.
        if (!worker->job.is_whole_program && !worker->job.is_openmp &&
            node->kind == NODE_FUNCTION && !ir_is_local(function))
            node->kind = NODE_KERNEL;
        each_instruction (instruction, function) {
            node->calls_indirectly |= ir_is_indirect_call(instruction);
            for (unsigned i = 0; i < ir_operand_count(instruction); i++)
                add_references(&graph, node, 0, LLVMGetOperand(instruction, i));
        }
    }
    return graph;
}
