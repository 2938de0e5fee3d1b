// Questions about the tree, small edits to it, and writing it back.
#include "compile/mlir.h"

#include "compile/wide_literals.h"

#include <ctype.h>

const char *mlir_new_value(Mlir *unit) {
    return arena_printf(unit->arena, "%%fatweld%zu", unit->names_made++);
}

MlirOps *mlir_definitions(const Mlir *unit) {
    return &unit->module->regions.items[0].items[0]->ops;
}

bool mlir_is(const MlirOp *op, const char *name) {
    return text_equal(op->name, name);
}

bool mlir_has_body(const MlirOp *op) {
    return op->regions.count && op->regions.items[0].count;
}

static void find_all(Arena *arena, const MlirOp *root, const char *name, MlirOps *found) {
    vec_each (region, &root->regions)
        vec_each (block, region)
            vec_each (op, &(*block)->ops) {
                if (!name || mlir_is(*op, name))
                    vec_push(arena, found, *op);
                find_all(arena, *op, name, found);
            }
}

MlirOps mlir_find_all(Arena *arena, const MlirOp *root, const char *name) {
    MlirOps found = {0};
    find_all(arena, root, name, &found);
    return found;
}

static void insert_at(Arena *arena, MlirOps *ops, size_t index, const MlirOps *added) {
    MlirOp *parent = ops->items[index]->parent;
    vec_each (op, added) {
        (*op)->parent = parent;
        vec_push(arena, ops, *op);
        memmove(ops->items + index + 1, ops->items + index, (ops->count - 1 - index) * sizeof *op);
        ops->items[index++] = *op;
    }
}

void mlir_insert_before(Mlir *unit, const MlirOp *op, const MlirOps *added) {
    vec_each (region, &op->parent->regions)
        vec_each (block, region)
            for (size_t i = 0; i < (*block)->ops.count; i++)
                if ((*block)->ops.items[i] == op) {
                    insert_at(unit->arena, &(*block)->ops, i, added);
                    return;
                }
}

static MlirAttribute *find_attribute(const MlirAttributes *list, const char *name) {
    vec_each (attribute, list)
        if (text_equal(attribute->name, name))
            return attribute;
    return NULL;
}

const char *mlir_get(const MlirOp *op, const char *name) {
    const MlirAttribute *found = find_attribute(&op->properties, name);
    found = found ? found : find_attribute(&op->attributes, name);
    return found ? found->value : NULL;
}

const char *mlir_get_name(Arena *arena, const MlirOp *op, const char *name) {
    const char *value = mlir_get(op, name);
    if (!value)
        return NULL;
    value += *value == '@';
    return *value == '"' && value[1] ? arena_strndup(arena, value + 1, strlen(value) - 2) : value;
}

const char *mlir_quote(Arena *arena, const char *text) {
    Buffer quoted = {.arena = arena};
    for (const unsigned char *letter = (const unsigned char *)text; *letter; letter++)
        buffer_printf(&quoted, isalnum(*letter) ? "%c" : "\\%02X", *letter);
    return arena_printf(arena, "\"%s\"", buffer_text(&quoted));
}

void mlir_set(Arena *arena, MlirAttributes *list, const char *name, const char *value) {
    MlirAttribute *found = find_attribute(list, name);
    if (found && value)
        found->value = value;
    else if (found)
        *found = list->items[--list->count];
    else if (value)
        vec_push(arena, list, (MlirAttribute){name, value});
}

const char *mlir_derived_spelling(const Mlir *unit, const char *type) {
    const char *alias = strstr(type, MLIR_ALIAS_PREFIX);
    size_t number = alias ? strtoul(alias + strlen(MLIR_ALIAS_PREFIX), NULL, 10) : SIZE_MAX;
    return number < unit->derived_types.count ? unit->derived_types.items[number] : NULL;
}

const char *mlir_derived_alias(const Mlir *unit, const char *type) {
    const char *spelling = mlir_derived_spelling(unit, type);
    return spelling ? map_get(&unit->aliases, spelling) : NULL;
}

const char *mlir_derived_name(const Mlir *unit, const char *type) {
    const char *spelling = mlir_derived_spelling(unit, type);
    const char *name = spelling ? strchr(spelling, '<') + 1 : NULL;
    return name ? arena_strndup(unit->arena, name, strcspn(name, "{(<>,")) : NULL;
}

static void add(Buffer *out, const char *text) {
    buffer_add_bytes(out, bytes_of_string(text));
}

static void write_list(Buffer *out, const char *opening, const Strings *list, const char *closing) {
    add(out, opening);
    vec_each (item, list) {
        add(out, item == list->items ? "" : ", ");
        add(out, *item);
    }
    add(out, closing);
}

static void write_attributes(Buffer *out, const char *opening, const MlirAttributes *list,
                             const char *closing) {
    vec_each (attribute, list) {
        add(out, attribute == list->items ? opening : ", ");
        add(out, attribute->name);
        add(out, *attribute->value ? " = " : "");
        wide_literals_add_exactly(out, attribute->value);
    }
    add(out, list->count ? closing : "");
}

static void write_op(Buffer *out, const MlirOp *op);

static void write_block(Buffer *out, const MlirBlock *block) {
    if (block->label) {
        add(out, block->label);
        vec_each (argument, &block->arguments)
            buffer_printf(out, "%s%s: %s %s", argument == block->arguments.items ? "(" : ", ",
                          argument->name, argument->type, argument->location);
        add(out, block->arguments.count ? "):\n" : ":\n");
    }
    vec_each (op, &block->ops)
        write_op(out, *op);
}

static void write_op(Buffer *out, const MlirOp *op) {
    if (op->result_types.count > 1)
        buffer_printf(out, "%s:%zu = ", op->result, op->result_types.count);
    else if (op->result)
        buffer_printf(out, "%s = ", op->result);
    buffer_printf(out, "\"%s\"", op->name);
    write_list(out, "(", &op->operands, ")");
    if (op->successors.count)
        write_list(out, "[", &op->successors, "]");
    write_attributes(out, " <{", &op->properties, "}>");
    vec_each (region, &op->regions) {
        add(out, region == op->regions.items ? " ({\n" : "}, {\n");
        vec_each (block, region)
            write_block(out, *block);
    }
    add(out, op->regions.count ? "})" : "");
    write_attributes(out, " {", &op->attributes, "}");
    write_list(out, " : (", &op->operand_types, ")");
    write_list(out, " -> (", &op->result_types, ") ");
    add(out, op->location);
    add(out, "\n");
}

Bytes mlir_write(Arena *arena, const Mlir *unit) {
    Buffer out = {.arena = arena};
    for (size_t i = 0; i < unit->derived_types.count; i++)
        buffer_printf(&out, MLIR_ALIAS_PREFIX "%zu = %s\n", i, unit->derived_types.items[i]);
    write_op(&out, unit->module);
    return buffer_bytes(&out);
}
