// Scratch is written at places that do not depend on the iteration, and then read.
#include "compile/loop_uses.h"

#include "compile/mlir_values.h"

typedef struct {
    Arena *arena;
    const MlirOp *loop;
    Map seen; // values that the question in hand has come to
} Question;

static const MlirOp *owner_of_argument(const MlirOp *user, const char *value) {
    for (const MlirOp *owner = user->parent; owner; owner = owner->parent)
        if (mlir_entry(owner))
            vec_each (argument, &mlir_entry(owner)->arguments)
                if (text_equal(argument->name, value))
                    return owner;
    return NULL;
}

static bool is_subroutine_call(const MlirOp *op) {
    return (mlir_is(op, "fir.call") || mlir_is(op, "fir.dispatch")) && !op->result;
}

static bool gives_part(const MlirOp *op) {
    static const char *const names[] = {"hlfir.designate", "fir.embox",    "fir.rebox",
                                        "fir.convert",     "fir.box_addr", "hlfir.copy_in"};
    if (!mlir_is(op, "fir.load"))
        return text_is_one_of(op->name, names);
    // An allocatable's or a pointer's descriptor leads to its data.
    return text_starts_with(op->result_types.items[0], "!fir.box<") ||
           text_starts_with(op->result_types.items[0], "!fir.class<");
}

static bool varies(Question *question, const MlirOp *user, const char *value);

// As in `if (owner(k) == i) at = k`. But `if (...) n = n + 1` counts alike in every iteration.
static bool ends_varying_search(Question *question, const MlirOp *assignment) {
    const MlirOp *branch = assignment->parent,
                 *value = mlir_definer(assignment, assignment->operands.items[0]);
    return mlir_is(branch, "fir.if") && value && mlir_is(value, "fir.load") &&
           varies(question, branch, branch->operands.items[0]);
}

static bool is_given_varying_value(Question *question, const char *address) {
    MlirOps users = mlir_users(question->arena, question->loop, address);
    vec_each (user, &users) {
        const char *assigned = mlir_assigned(*user);
        if (assigned && mlir_names(assigned, address)
                ? varies(question, *user, (*user)->operands.items[0]) ||
                      ends_varying_search(question, *user)
            : gives_part(*user) ? is_given_varying_value(question, (*user)->result)
                                : is_subroutine_call(*user))
            return true;
    }
    return false;
}

// Whether the value, or what lies at that address, may depend on the iteration.
static bool varies(Question *question, const MlirOp *user, const char *value) {
    const MlirOp *op = mlir_definer(user, value);
    op = op ? op : owner_of_argument(user, value);
    if (!op || op == question->loop || map_get_pointer(&question->seen, op))
        return op == question->loop;
    map_put_pointer(question->arena, &question->seen, op, op);
    // A scalar that already has a copy for each thread has no declaration.
    if (mlir_is(op, "hlfir.declare") || mlir_is(op, "fir.alloca"))
        return is_given_varying_value(question, op->result);
    if (!mlir_is_inside(op, question->loop))
        return false;
    vec_each (operand, &op->operands)
        if (varies(question, op, *operand))
            return true;
    return op->regions.count && !mlir_is(op, "fir.do_loop");
}

static bool has_varying_subscript(Arena *arena, const MlirOp *loop, const MlirOp *part) {
    Question question = {arena, .loop = loop};
    for (size_t i = 1; i < part->operands.count; i++)
        if (varies(&question, part, part->operands.items[i]))
            return true;
    return false;
}

// What the loop does with the parts of a variable that are the same in every iteration.
typedef struct {
    Arena *arena;
    const Repair *repair;
    const MlirOp *loop;
    MlirOps writes, reads; // a call is among the reads, whatever it does
} Uses;

static bool is_assigned_by(const MlirOp *op, const char *address) {
    const char *assigned = mlir_assigned(op);
    return assigned && mlir_names(assigned, address);
}

static bool is_read(const Uses *uses, const MlirOp *user, const char *address) {
    if (!gives_part(user))
        return !is_assigned_by(user, address) && !mlir_is(user, "fir.box_dims");
    MlirOps users = mlir_users(uses->arena, uses->loop, user->result);
    vec_each (next, &users)
        if (is_read(uses, *next, user->result))
            return true;
    return false;
}

static void find_uses(Uses *uses, const char *address) {
    MlirOps users = mlir_users(uses->arena, uses->loop, address);
    vec_each (user, &users) {
        if (gives_part(*user) && !has_varying_subscript(uses->arena, uses->loop, *user)) {
            find_uses(uses, (*user)->result);
            continue;
        }
        if (is_assigned_by(*user, address) ||
            (is_subroutine_call(*user) &&
             intents_is_output(uses->repair->intents, uses->repair->unit, *user, address)))
            vec_push(uses->arena, &uses->writes, *user);
        if (is_read(uses, *user, address))
            vec_push(uses->arena, &uses->reads, *user);
    }
}

// Whether the operation is, or is inside, the first one or a later one of its block.
static bool is_at_or_after(const MlirOp *first, const MlirOp *op) {
    while (first && !mlir_is_inside(op, first))
        first = mlir_next(first);
    return first != NULL;
}

static bool is_loop_index(const Uses *uses, const MlirOp *user, const char *value) {
    const MlirOp *op = mlir_definer(user, value);
    if (!op)
        return owner_of_argument(user, value) == uses->loop;
    if (mlir_is(op, "fir.convert"))
        return is_loop_index(uses, op, op->operands.items[0]);
    if (!mlir_is(op, "fir.load"))
        return false;
    MlirOps users = mlir_users(uses->arena, uses->loop, op->operands.items[0]);
    return users.count && mlir_is(users.items[0], "fir.store") &&
           is_loop_index(uses, users.items[0], users.items[0]->operands.items[0]);
}

// A part that has all the loop's indices for subscripts belongs to one iteration. Any other may
// not, and a copy is right either way.
static bool may_write_shared_part(const Uses *uses, const char *address) {
    MlirOps users = mlir_users(uses->arena, uses->loop, address);
    vec_each (user, &users) {
        size_t indices = 0;
        for (size_t i = 1; i < (*user)->operands.count; i++)
            indices += is_loop_index(uses, *user, (*user)->operands.items[i]);
        if (gives_part(*user) ? indices < mlir_entry(uses->loop)->arguments.count &&
                                    may_write_shared_part(uses, (*user)->result)
                              : is_assigned_by(*user, address) || is_subroutine_call(*user))
            return true;
    }
    return false;
}

// As in `if (i == 1)`, which usually sets a boundary.
static bool is_for_one_iteration(const Uses *uses, const MlirOp *op) {
    for (; op->parent != uses->loop; op = op->parent) {
        const MlirOp *branch = op->parent;
        if (!mlir_is(branch, "fir.if") || !is_at_or_after(mlir_entry(branch)->ops.items[0], op))
            continue;
        const MlirOp *test = mlir_definer(branch, branch->operands.items[0]);
        if (test && mlir_is(test, "arith.cmpi") &&
            text_equal(mlir_get(test, "predicate"), "0 : i64") &&
            (is_loop_index(uses, test, test->operands.items[0]) ||
             is_loop_index(uses, test, test->operands.items[1])))
            return true;
    }
    return false;
}

// A write under a condition may be the only one, unless the iteration goes on to read the variable.
// A read in the same inner loop shows nothing: `if (owner(k) == i) a(k) = a(k) + 1`.
static bool fills_scratch(const Uses *uses, const MlirOp *write) {
    const MlirOp *statement = write, *branch = mlir_enclosing(write, "fir.if");
    for (const MlirOp *outer = write; outer != uses->loop; outer = outer->parent)
        statement = mlir_is(outer, "fir.do_loop") ? outer : statement;
    bool is_picked = branch && mlir_is_inside(branch, statement);
    if (!is_picked && statement->parent == uses->loop)
        return uses->reads.count != 0;
    vec_each (read, &uses->reads)
        if (*read != write && is_at_or_after(is_picked ? mlir_next(statement) : statement, *read))
            return !is_for_one_iteration(uses, statement);
    return false;
}

bool loop_calls_subroutine(const MlirOp *loop) {
    SCOPED_ARENA(arena);
    MlirOps ops = mlir_find_all(&arena, loop, NULL);
    vec_each (op, &ops)
        if (is_subroutine_call(*op))
            return true;
    return false;
}

bool loop_may_write_shared_part(const MlirOp *loop, const MlirOp *declaration) {
    SCOPED_ARENA(arena);
    return may_write_shared_part(&(Uses){&arena, .loop = loop}, declaration->result);
}

const MlirOp *loop_write_to_scratch(const Repair *repair, const MlirOp *loop,
                                    const MlirOp *declaration) {
    SCOPED_ARENA(arena);
    Uses uses = {&arena, repair, .loop = loop};
    find_uses(&uses, declaration->result);
    vec_each (write, &uses.writes)
        if (fills_scratch(&uses, *write))
            return *write;
    return NULL;
}
