// Such an array is written at places that do not depend on the iteration. But so is one in which a
// single iteration leaves a lasting value. A thread's copy serves for both: it starts as the
// original, and the bytes that the thread has changed go back.
#include "compile/work_arrays.h"

#include "compile/mlir_values.h"
#include "compile/snippets.h"

#include <inttypes.h>

enum {
    MOST_BYTES_COPIED = 1024,
};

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
    static const char *const names[] = {"hlfir.designate", "fir.embox", "fir.rebox", "fir.convert"};
    return text_is_one_of(op->name, names);
}

static bool varies(Question *question, const MlirOp *user, const char *value);

static bool is_given_varying_value(Question *question, const char *address) {
    MlirOps users = mlir_users(question->arena, question->loop, address);
    vec_each (user, &users) {
        const char *assigned = mlir_assigned(*user);
        if (assigned && mlir_names(assigned, address)
                ? varies(question, *user, (*user)->operands.items[0])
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
    if (mlir_is(op, "hlfir.declare"))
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

static bool always_runs(const MlirOp *op, const MlirOp *loop) {
    while (mlir_is(op->parent, "fir.do_loop"))
        op = op->parent;
    return op->parent == loop;
}

// What the loop does with the parts of a variable that are the same in every iteration.
typedef struct {
    bool may_be_written, is_read;
    const MlirOp *certain_write;
} Uses;

static void find_uses(Arena *arena, const MlirOp *loop, const char *address, Uses *uses) {
    MlirOps users = mlir_users(arena, loop, address);
    vec_each (user, &users) {
        const char *assigned = mlir_assigned(*user);
        bool is_assigned = assigned && mlir_names(assigned, address);
        if (gives_part(*user) && !has_varying_subscript(arena, loop, *user)) {
            find_uses(arena, loop, (*user)->result, uses);
            continue;
        }
        uses->may_be_written |= is_assigned || is_subroutine_call(*user);
        uses->is_read |= !is_assigned;
        if (is_assigned && always_runs(*user, loop))
            uses->certain_write = *user;
    }
}

static bool give_copies(Repair *repair, const MlirOp *loop, const MlirOp *declaration,
                        const char *type, uint64_t size) {
    Mlir *unit = repair->unit;
    const MlirOps *region = &mlir_entry(mlir_enclosing(loop, "omp.parallel"))->ops;
    const MlirOp *first = region->items[0];
    const char *own = mlir_new_value(unit), *start = mlir_new_value(unit),
               *shared = declaration->operands.items[0];
    MlirOps users = mlir_users(unit->arena, loop, declaration->result), copy = {0};
    MlirOp *declared = arena_new(unit->arena, MlirOp);
    *declared = *declaration;
    declared->result = mlir_new_value(unit);
    declared->operands = (Strings){0};
    strings_add_array(unit->arena, &declared->operands, declaration->operands.items,
                      declaration->operands.count);
    declared->operands.items[0] = own;
    vec_each (user, &users)
        vec_each (operand, &(*user)->operands)
            if (mlir_names(*operand, declaration->result))
                *operand = arena_printf(unit->arena, "%s%s", declared->result,
                                        text_after(*operand, declaration->result));
    if (!mlir_declare(unit, "__fatweld_write_back_changes",
                      "(!fir.ref<i8>, !fir.ref<i8>, !fir.ref<i8>, i64) -> ()", repair->diag) ||
        !mlir_add_before(unit, first, repair->diag,
                         snippet(unit, "two_copies", own, start, shared, type)))
        return false;
    vec_push(unit->arena, &copy, declared);
    mlir_insert_before(unit, first, &copy);
    return mlir_add_before(unit, *vec_last(region), repair->diag,
                           snippet(unit, "write_back_changes", own, start, shared, type,
                                   arena_printf(unit->arena, "%" PRIu64, size)));
}

bool work_array_mend(Repair *repair, const MlirOp *loop, const MlirOp *declaration,
                     const char *type, const MlirOp **assignment) {
    SCOPED_ARENA(arena);
    Uses uses = {0};
    find_uses(&arena, loop, declaration->result, &uses);
    uint64_t size = mlir_size_of_type(type);
    *assignment = NULL;
    if (uses.may_be_written && size && size <= MOST_BYTES_COPIED &&
        text_equal(declaration->operand_types.items[0], arena_printf(&arena, "!fir.ref<%s>", type)))
        return !repair->is_for_device || give_copies(repair, loop, declaration, type, size);
    *assignment = uses.is_read ? uses.certain_write : NULL;
    return !*assignment;
}
