#include "compile/mlir_values.h"

#include "compile/snippets.h"

#include <ctype.h>

bool mlir_names(const char *operand, const char *value) {
    const char *rest = text_after(operand, value);
    return rest && (!*rest || *rest == '#');
}

MlirOp *mlir_definer(const MlirOp *user, const char *value) {
    for (const MlirOp *owner = user->parent; owner && owner->parent; owner = owner->parent)
        vec_each (region, &owner->regions)
            vec_each (block, region)
                vec_each (op, &(*block)->ops)
                    if ((*op)->result && mlir_names(value, (*op)->result))
                        return *op;
    return NULL;
}

MlirOps mlir_users(Arena *arena, const MlirOp *root, const char *value) {
    SCOPED_ARENA(scratch);
    MlirOps all = mlir_find_all(&scratch, root, NULL), users = {0};
    vec_each (op, &all)
        vec_each (operand, &(*op)->operands)
            if (mlir_names(*operand, value) && (!users.count || *vec_last(&users) != *op))
                vec_push(arena, &users, *op);
    return users;
}

void mlir_replace_operand(MlirOp *op, const char *old, const char *new) {
    vec_each (operand, &op->operands)
        if (mlir_names(*operand, old))
            *operand = new;
}

const char *mlir_assigned(const MlirOp *op) {
    return (mlir_is(op, "hlfir.assign") || mlir_is(op, "fir.store")) && op->operands.count == 2
               ? op->operands.items[1]
               : NULL;
}

MlirBlock *mlir_entry(const MlirOp *op) {
    return mlir_has_body(op) ? op->regions.items[0].items[0] : NULL;
}

MlirOp *mlir_enclosing(const MlirOp *op, const char *name) {
    MlirOp *outer = op->parent;
    while (outer && !mlir_is(outer, name))
        outer = outer->parent;
    return outer;
}

bool mlir_is_inside(const MlirOp *op, const MlirOp *outer) {
    while (op && op != outer)
        op = op->parent;
    return op != NULL;
}

MlirOp *mlir_next(const MlirOp *op) {
    vec_each (region, &op->parent->regions)
        vec_each (block, region)
            for (size_t i = 1; i < (*block)->ops.count; i++)
                if ((*block)->ops.items[i - 1] == op)
                    return (*block)->ops.items[i];
    return NULL;
}

void mlir_remove(const MlirOp *op) {
    vec_each (region, &op->parent->regions)
        vec_each (block, region)
            for (size_t i = 0; i < (*block)->ops.count; i++)
                if ((*block)->ops.items[i] == op)
                    vec_remove(&(*block)->ops, i);
}

MlirOp *mlir_symbol(const Mlir *unit, const char *name) {
    SCOPED_ARENA(arena);
    name += *name == '@';
    const char *quoted = *name == '"' ? name : arena_printf(&arena, "\"%s\"", name);
    vec_each (op, mlir_definitions(unit)) {
        const char *own = mlir_get(*op, "sym_name");
        if (own && text_equal(own, quoted))
            return *op;
    }
    return NULL;
}

// A location is loc("FILE":LINE:COLUMN), or holds one. FILE spells odd bytes in hexadecimal.
const char *mlir_source_line(Arena *arena, const MlirOp *op) {
    const char *end = strstr(op->location, "\":"), *start = end;
    if (!end)
        return op->parent ? mlir_source_line(arena, op->parent) : "an unknown line";
    while (start > op->location && start[-1] != '"')
        start--;
    Buffer file = {.arena = arena};
    for (const char *at = start; at < end; at++) {
        char letter = *at;
        if (letter == '\\' && at[1] == '\\') {
            at++;
        } else if (letter == '\\' && at + 2 < end) {
            letter = (char)strtoul((char[]){at[1], at[2], '\0'}, NULL, 16);
            at += 2;
        }
        buffer_printf(&file, "%c", letter);
    }
    return arena_printf(arena, "%s:%lu", buffer_text(&file), strtoul(end + 2, NULL, 10));
}

Strings mlir_get_list(Arena *arena, const MlirOp *op, const char *name) {
    const char *value = mlir_get(op, name), *items = value ? strpbrk(value, "[:") : NULL;
    return items ? strings_split(arena, items + 1, ", ]>") : (Strings){0};
}

void mlir_set_list(Arena *arena, MlirOp *op, const char *name, const char *opening,
                   const Strings *items) {
    const char *text = arena_printf(arena, "%s%s%s", opening, strings_join(arena, items, ", "),
                                    *opening == '[' ? "]" : ">");
    mlir_set(arena, &op->properties, name, items->count ? text : NULL);
}

uint64_t mlir_take_number(const char **text) {
    char *end;
    uint64_t number = strtoull(*text, &end, 10);
    *text = end + (*end != '\0');
    return number;
}

uint64_t mlir_size_of_type(const char *type) {
    uint64_t count = 1;
    const char *rest = text_after(type, "!fir.array<");
    if (rest)
        for (type = rest; isdigit((unsigned char)*type);)
            count *= mlir_take_number(&type);
    rest = text_after(type, "complex<");
    if (rest)
        count *= 2, type = rest;
    rest = text_after(type, "!fir.logical<");
    if (!rest)
        rest = text_after(type, "!fir.char<");
    if (rest) {
        count *= mlir_take_number(&rest);
        return isdigit((unsigned char)*rest) ? count * mlir_take_number(&rest) : count;
    }
    rest = type + 1;
    return *type == 'i' || *type == 'f' ? count * mlir_take_number(&rest) / 8 : 0;
}

bool mlir_add_before(Mlir *unit, const MlirOp *op, Diag *diag, const char *text) {
    const MlirOps *added = mlir_parse(unit, diag, text);
    if (!added)
        return false;
    vec_each (outer, added) {
        MlirOps all = mlir_find_all(unit->arena, *outer, NULL);
        vec_push(unit->arena, &all, *outer);
        vec_each (inner, &all)
            (*inner)->location = op->location;
    }
    mlir_insert_before(unit, op, added);
    return true;
}

bool mlir_wrap(Mlir *unit, MlirOp *first, const MlirOp *end, Diag *diag, const char *wrapper) {
    if (!mlir_add_before(unit, end, diag, wrapper))
        return false;
    MlirOps moved = {0};
    MlirOp *inner = first;
    for (; mlir_next(inner) != end; inner = mlir_next(inner))
        vec_push(unit->arena, &moved, inner);
    vec_each (op, &moved)
        mlir_remove(*op);
    while (mlir_has_body(inner))
        inner = mlir_entry(inner)->ops.items[0];
    mlir_insert_before(unit, inner, &moved);
    return true;
}

bool mlir_declare(Mlir *unit, const char *name, const char *type, Diag *diag) {
    return mlir_symbol(unit, name) ||
           mlir_add_before(unit, *vec_last(mlir_definitions(unit)), diag,
                           snippet(unit, "runtime_declaration", name, type));
}

typedef struct {
    Arena *arena;
    const MlirBlock *source;
    const char *const *arguments;
    const char *prefix; // of every other value in the copy
} Copying;

static const char *copy_name(const Copying *copying, const char *name) {
    for (size_t i = 0; i < copying->source->arguments.count; i++)
        if (text_equal(name, copying->source->arguments.items[i].name))
            return copying->arguments[i];
    return arena_printf(copying->arena, "%s_%s", copying->prefix, name + 1);
}

static MlirAttributes copy_attributes(Arena *arena, const MlirAttributes *list) {
    MlirAttributes copy = {0};
    vec_each (attribute, list)
        vec_push(arena, &copy, *attribute);
    return copy;
}

static MlirOp *copy_op(const Copying *copying, const MlirOp *op, MlirOp *parent);

static MlirBlock *copy_block(const Copying *copying, const MlirBlock *block, MlirOp *parent) {
    MlirBlock *copy = arena_new(copying->arena, MlirBlock);
    copy->label = block->label;
    vec_each (argument, &block->arguments)
        vec_push(
            copying->arena, &copy->arguments,
            (MlirArgument){copy_name(copying, argument->name), argument->type, argument->location});
    vec_each (op, &block->ops)
        vec_push(copying->arena, &copy->ops, copy_op(copying, *op, parent));
    return copy;
}

static MlirOp *copy_op(const Copying *copying, const MlirOp *op, MlirOp *parent) {
    Arena *arena = copying->arena;
    MlirOp *copy = arena_new(arena, MlirOp);
    *copy = (MlirOp){op->name,
                     op->result ? copy_name(copying, op->result) : NULL,
                     .properties = copy_attributes(arena, &op->properties),
                     .attributes = copy_attributes(arena, &op->attributes),
                     .location = op->location,
                     .parent = parent};
    vec_each (operand, &op->operands)
        vec_push(arena, &copy->operands, copy_name(copying, *operand));
    strings_add_array(arena, &copy->successors, op->successors.items, op->successors.count);
    strings_add_array(arena, &copy->operand_types, op->operand_types.items, op->operands.count);
    strings_add_array(arena, &copy->result_types, op->result_types.items, op->result_types.count);
    vec_each (region, &op->regions) {
        MlirRegion blocks = {0};
        vec_each (block, region)
            vec_push(arena, &blocks, copy_block(copying, *block, copy));
        vec_push(arena, &copy->regions, blocks);
    }
    return copy;
}

const char *mlir_inline(Mlir *unit, const MlirRegion *region, const char *const *arguments,
                        const MlirOp *before) {
    Copying copying = {unit->arena, region->items[0], arguments, mlir_new_value(unit)};
    MlirOps *ops = &copy_block(&copying, copying.source, NULL)->ops;
    const MlirOp *yield = ops->items[--ops->count];
    mlir_insert_before(unit, before, ops);
    return yield->operands.count ? yield->operands.items[0] : NULL;
}

const MlirOp *mlir_find_binding(Arena *arena, const MlirOp *table, const MlirOp *call,
                                size_t *number) {
    const char *binding = mlir_get(call, "method");
    MlirOps entries = table ? mlir_find_all(arena, table, "fir.dt_entry") : (MlirOps){0};
    for (*number = 0; binding && *number < entries.count; ++*number) {
        const char *name = mlir_get(entries.items[*number], "method");
        if (name && text_equal(name, binding))
            return entries.items[*number];
    }
    return NULL;
}
