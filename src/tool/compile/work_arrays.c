// Such an array may look like one in which a single iteration leaves a lasting value. A thread's
// copy serves for both: it starts as the original, and the bytes that the thread has changed go
// back.
#include "compile/work_arrays.h"

#include "compile/loop_uses.h"
#include "compile/mlir_values.h"
#include "compile/snippets.h"

#include <inttypes.h>

enum {
    MOST_BYTES_COPIED = 1024,
};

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
    uint64_t size = mlir_size_of_type(type);
    *assignment = NULL;
    if (size && size <= MOST_BYTES_COPIED &&
        text_equal(declaration->operand_types.items[0],
                   arena_printf(repair->unit->arena, "!fir.ref<%s>", type)))
        return !repair->is_for_device || !loop_may_write_shared_part(loop, declaration) ||
               give_copies(repair, loop, declaration, type, size);
    if (repair->is_for_device) // the host's side has refused what it must
        return true;
    if (loop_calls_subroutine(loop) && !intents_load(repair->intents, repair->diag))
        return false;
    *assignment = loop_write_to_scratch(repair, loop, declaration);
    return !*assignment;
}
