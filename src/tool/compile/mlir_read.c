// Parses MLIR's generic syntax by recursive descent. A type or an attribute is taken whole, by
// matching its brackets, and each derived type in it is swapped for an alias on the way.
#include "compile/mlir.h"

#include <ctype.h>

#define DERIVED_TYPE "!fir.type<"

enum {
    DEEPEST_REGION = 1000,
};

typedef struct {
    Mlir *unit;
    Reader reader;
    size_t at;
    unsigned depth;
    Buffer text, spelling; // reused, as a unit may have a million types
} Parser;

// 0 past the end.
static char peek(Parser *parser, size_t ahead) {
    size_t at = parser->at + ahead;
    return at < parser->reader.bytes.size ? (char)parser->reader.bytes.data[at] : '\0';
}

static void skip_space(Parser *parser) {
    for (;; parser->at++) {
        if (peek(parser, 0) == '/' && peek(parser, 1) == '/')
            while (peek(parser, 1) && peek(parser, 0) != '\n')
                parser->at++;
        if (!isspace((unsigned char)peek(parser, 0)))
            return;
    }
}

static bool comes(Parser *parser, const char *text) {
    skip_space(parser);
    return bytes_start_with(read_rest(&parser->reader, parser->at), text);
}

static bool take(Parser *parser, const char *text) {
    bool is_there = comes(parser, text);
    parser->at += is_there ? strlen(text) : 0;
    return is_there;
}

// Of the string that starts this far ahead. 0 if it never ends.
static size_t string_length(Parser *parser, size_t ahead) {
    for (size_t length = 1; peek(parser, ahead + length); length++) {
        if (peek(parser, ahead + length) == '"')
            return length + 1;
        length += peek(parser, ahead + length) == '\\';
    }
    return 0;
}

// Up to the bracket that closes the first one. 0 if there is none.
static size_t derived_type_length(Parser *parser) {
    Bytes rest = read_rest(&parser->reader, parser->at);
    for (size_t at = strlen(DERIVED_TYPE), depth = 1; at < rest.size && rest.data[at]; at++) {
        depth += rest.data[at] == '<';
        if (rest.data[at] == '>' && rest.data[at - 1] != '-' && !--depth)
            return at + 1;
    }
    return 0;
}

static const char *alias_of(Parser *parser, Bytes type) {
    Mlir *unit = parser->unit;
    parser->spelling.size = 0;
    buffer_add_bytes(&parser->spelling, type);
    const char *alias = map_get(&unit->aliases, buffer_text(&parser->spelling));
    if (!alias) {
        alias = arena_printf(unit->arena, MLIR_ALIAS_PREFIX "%zu", unit->derived_types.count);
        vec_push(unit->arena, &unit->derived_types, bytes_to_string(unit->arena, type));
        map_put(unit->arena, &unit->aliases, *vec_last(&unit->derived_types), alias);
    }
    return alias;
}

// The length of the next string, derived type, arrow or single character; 0 if it is not whole.
static size_t next_piece(Parser *parser, bool *is_derived_type) {
    char first = peek(parser, 0);
    *is_derived_type =
        first == '!' && bytes_start_with(read_rest(&parser->reader, parser->at), DERIVED_TYPE);
    if (*is_derived_type)
        return derived_type_length(parser);
    if (first == '"')
        return string_length(parser, 0);
    return first == '-' && peek(parser, 1) == '>' ? 2 : first != 0;
}

// Takes text up to a closing bracket or one of the ending characters, outside any brackets of its
// own. Null if there is none.
static const char *take_until(Parser *parser, const char *ends) {
    skip_space(parser);
    parser->text.size = 0;
    for (size_t depth = 0; peek(parser, 0);) {
        char first = peek(parser, 0);
        bool closes = first == ')' || first == ']' || first == '}' || first == '>';
        if (!depth && (closes || strchr(ends, first)))
            break;
        depth += first == '(' || first == '[' || first == '{' || first == '<';
        depth -= closes;
        bool is_derived_type;
        size_t length = next_piece(parser, &is_derived_type);
        if (!length)
            return NULL;
        Bytes piece = read_slice(&parser->reader, parser->at, length);
        buffer_add_bytes(&parser->text,
                         is_derived_type ? bytes_of_string(alias_of(parser, piece)) : piece);
        parser->at += length;
    }
    return parser->text.size ? bytes_to_string(parser->unit->arena, buffer_bytes(&parser->text))
                             : NULL;
}

// The opening bracket has been taken.
static bool take_list(Parser *parser, const char *closing, Strings *list) {
    if (take(parser, closing))
        return true;
    do {
        const char *item = take_until(parser, ",");
        if (!item)
            return false;
        vec_push(parser->unit->arena, list, item);
    } while (take(parser, ","));
    return take(parser, closing);
}

static bool take_attributes(Parser *parser, MlirAttributes *list) {
    if (take(parser, "}"))
        return true;
    do {
        MlirAttribute attribute = {take_until(parser, " =,"), ""};
        if (take(parser, "="))
            attribute.value = take_until(parser, ",");
        if (!attribute.name || !attribute.value)
            return false;
        vec_push(parser->unit->arena, list, attribute);
    } while (take(parser, ","));
    return take(parser, "}");
}

static const char *take_location(Parser *parser) {
    return comes(parser, "loc(") ? take_until(parser, " ,\n") : "";
}

// Only a procedure's type has a space outside brackets: (ARGUMENTS) -> RESULTS.
static const char *take_argument_type(Parser *parser) {
    const char *type = take_until(parser, " ,");
    if (!type || !take(parser, "->"))
        return type;
    const char *results = take_until(parser, " ,");
    return results ? arena_printf(parser->unit->arena, "%s -> %s", type, results) : NULL;
}

static bool take_block_head(Parser *parser, MlirBlock *block) {
    block->label = take_until(parser, "(:");
    if (take(parser, "(")) {
        do {
            MlirArgument argument = {.name = take_until(parser, ":")};
            argument.type = take(parser, ":") ? take_argument_type(parser) : NULL;
            argument.location = take_location(parser);
            if (!argument.name || !argument.type || !argument.location)
                return false;
            vec_push(parser->unit->arena, &block->arguments, argument);
        } while (take(parser, ","));
        if (!take(parser, ")"))
            return false;
    }
    return block->label && take(parser, ":");
}

static MlirOp *take_op(Parser *parser, MlirOp *parent);

static bool take_ops(Parser *parser, MlirOp *parent, MlirOps *ops) {
    while (comes(parser, "%") || comes(parser, "\"")) {
        MlirOp *op = take_op(parser, parent);
        if (!op)
            return false;
        vec_push(parser->unit->arena, ops, op);
    }
    return true;
}

static bool take_region(Parser *parser, MlirOp *op, MlirRegion *region) {
    if (!take(parser, "{"))
        return false;
    while (!take(parser, "}")) {
        MlirBlock *block = arena_new(parser->unit->arena, MlirBlock);
        if ((comes(parser, "^") && !take_block_head(parser, block)) ||
            !take_ops(parser, op, &block->ops) || (!block->label && !block->ops.count))
            return false;
        vec_push(parser->unit->arena, region, block);
    }
    return true;
}

static bool take_regions(Parser *parser, MlirOp *op) {
    if (++parser->depth > DEEPEST_REGION)
        return false;
    do {
        MlirRegion region = {0};
        if (!take_region(parser, op, &region))
            return false;
        vec_push(parser->unit->arena, &op->regions, region);
    } while (take(parser, ","));
    parser->depth--;
    return take(parser, ")");
}

static bool take_signature(Parser *parser, MlirOp *op) {
    if (!take(parser, ":") || !take(parser, "(") || !take_list(parser, ")", &op->operand_types) ||
        !take(parser, "->"))
        return false;
    if (take(parser, "("))
        return take_list(parser, ")", &op->result_types);
    vec_push(parser->unit->arena, &op->result_types, take_until(parser, " \n"));
    return op->result_types.items[0] != NULL;
}

static MlirOp *take_op(Parser *parser, MlirOp *parent) {
    MlirOp *op = arena_new(parser->unit->arena, MlirOp);
    op->parent = parent;
    if (comes(parser, "%")) {
        op->result = take_until(parser, " :");
        if ((take(parser, ":") && !take_until(parser, " ")) || !take(parser, "="))
            return NULL; // the types tell how many values there are
    }
    op->name = take(parser, "\"") ? take_until(parser, "\"") : NULL;
    bool is_whole =
        op->name && take(parser, "\"") && take(parser, "(") &&
        take_list(parser, ")", &op->operands) &&
        (!take(parser, "[") || take_list(parser, "]", &op->successors)) &&
        (!take(parser, "<{") || (take_attributes(parser, &op->properties) && take(parser, ">"))) &&
        (!take(parser, "(") || take_regions(parser, op)) &&
        (!take(parser, "{") || take_attributes(parser, &op->attributes)) &&
        take_signature(parser, op);
    op->location = is_whole ? take_location(parser) : NULL;
    return op->location && op->operands.count == op->operand_types.count &&
                   !op->result == !op->result_types.count
               ? op
               : NULL;
}

static bool parse(Mlir *unit, Bytes text, MlirOps *ops, Diag *diag) {
    SCOPED_ARENA(arena);
    Parser parser = {unit, {.bytes = text}, .text.arena = &arena, .spelling.arena = &arena};
    if (take_ops(&parser, NULL, ops) && parser.at >= text.size)
        return true;
    size_t line = 1;
    for (size_t at = 0; at < parser.at && at < text.size; at++)
        line += text.data[at] == '\n';
    return fail(diag, "line %zu is not in MLIR's generic syntax", line);
}

static bool read_module(Mlir *unit, Bytes text, Diag *diag) {
    MlirOps ops = {0};
    if (!parse(unit, text, &ops, diag))
        return false;
    unit->module = ops.count == 1 ? ops.items[0] : NULL;
    return (unit->module && mlir_is(unit->module, "builtin.module") &&
            unit->module->regions.count == 1 && unit->module->regions.items[0].count == 1) ||
           fail(diag, "it is not one module");
}

bool mlir_read(Arena *arena, Bytes text, Mlir *unit, Diag *diag) {
    *unit = (Mlir){.arena = arena};
    return read_module(unit, text, diag);
}

bool mlir_read_beside(const Mlir *first, Bytes text, Mlir *unit, Diag *diag) {
    *unit = (Mlir){first->arena, .names_made = first->names_made};
    vec_each (type, &first->derived_types) {
        vec_push(unit->arena, &unit->derived_types, *type);
        map_put(unit->arena, &unit->aliases, *type, map_get(&first->aliases, *type));
    }
    return read_module(unit, text, diag);
}

const MlirOps *mlir_parse(Mlir *unit, Diag *diag, const char *text) {
    MlirOps *ops = arena_new(unit->arena, MlirOps);
    return parse(unit, bytes_of_string(text), ops, diag) ? ops : NULL;
}
