// Reads binding tables from the relocations of host objects. Each table that matters to the device
// joins the device's graph, under a node that stands for the objects which the host passes in. So
// the rule in privacy.c also judges types that device code never names.
#include "typeinfo/host_bindings.h"

#include <string.h>

// A binding is the procedure's address, then a descriptor that points at the binding's name.
static bool read_table(Arena *arena, const ElfSection *relocations, const ElfSymbols *symbols,
                       HostTable *table, Diag *diag) {
    ElfRelocations records;
    if (!elf_read_relocations(arena, relocations, symbols->count, &records, diag))
        return false;
    vec_each (record, &records) {
        const char *target = symbols->items[record->symbol].name;
        const char *name = strstr(portable_name(arena, target), "EXnX");
        if (record->offset % BINDING_SIZE == 0)
            vec_push(arena, &table->bindings,
                     (HostBinding){record->offset / BINDING_SIZE, "", target});
        else if (name && table->bindings.count)
            vec_last(&table->bindings)->name = name + strlen("EXnX");
    }
    return true;
}

bool host_bindings_read(Arena *arena, const ElfFile *object, const ElfSymbols *symbols,
                        HostBindings *host, Diag *diag) {
    SCOPED_ARENA(temporary);
    Map relocations_of = {0};
    vec_each (section, &object->sections)
        if (section->header.sh_type == SHT_RELA && elf_section_at(object, section->header.sh_info))
            map_put_pointer(&temporary, &relocations_of,
                            elf_section_at(object, section->header.sh_info), section);
    vec_each (symbol, symbols) {
        if (type_info_kind(symbol->name) != TYPE_INFO_BINDINGS || !symbol->section ||
            map_get(&host->seen, symbol->name))
            continue;
        map_put(arena, &host->seen, symbol->name, symbol);
        HostTable table = {.symbol = symbol};
        const ElfSection *relocations = map_get_pointer(&relocations_of, symbol->section);
        if (relocations && !read_table(arena, relocations, symbols, &table, diag))
            return false;
        vec_push(arena, &host->tables, table);
    }
    return true;
}

static const char *key_of(Arena *arena, const HostBinding *binding) {
    return call_mark_name(arena, binding->number, binding->name);
}

static Node *find_or_add(Graph *graph, const char *name, uint64_t size) {
    Node *node = graph_find(graph, name);
    return node ? node : graph_add(graph, name, NODE_DATA, size);
}

static void add_table(Graph *graph, Node *host_objects, const HostTable *table,
                      const Map *on_device) {
    SCOPED_ARENA(arena);
    const char *name = portable_name(graph->arena, table->symbol->name);
    Node *node = graph_find(graph, name);
    uint64_t never_called = 0;
    vec_each (binding, &table->bindings) {
        if (!map_get(on_device, key_of(&arena, binding))) {
            never_called |= binding->number < BINDING_LIMIT ? (uint64_t)1 << binding->number : 0;
            continue;
        }
        node = find_or_add(graph, name, table->symbol->raw.st_size);
        Node *descriptor = find_or_add(graph, text_replace(graph->arena, name, "EXvX", "EXdtX"), 0);
        graph_refer(graph, host_objects, descriptor);
        graph_refer(graph, descriptor, node);
        Node *procedure = graph_find(graph, binding->procedure);
        if (procedure)
            graph_refer_at(graph, node, binding->number * BINDING_SIZE, procedure);
    }
    if (node)
        node->bindings_present |= never_called;
}

void host_bindings_add_to_graph(const HostBindings *host, Graph *graph) {
    SCOPED_ARENA(arena);
    Map on_device = {0};
    vec_each (table, &host->tables)
        vec_each (binding, &table->bindings)
            if (graph_find(graph, binding->procedure) || graph_find(graph, key_of(&arena, binding)))
                map_put(&arena, &on_device, key_of(&arena, binding), binding);
    Node *host_objects = graph_add(graph, "objects from the host", NODE_DATA, 0);
    vec_each (table, &host->tables)
        add_table(graph, host_objects, table, &on_device);
}
