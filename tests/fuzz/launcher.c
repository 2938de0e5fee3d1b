// What the launcher reads from flang, and what a link reads from the launcher.
#include "compile/mlir.h"
#include "device/facts.h"
#include "fuzz.h"

// A unit that was read and written reads back as the same operations.
void fuzz_hlfir(Arena *arena, Bytes input, Diag *diag) {
    Mlir unit, again;
    if (!mlir_read(arena, input, &unit, diag)) {
        require(diag->error);
        return;
    }
    unit.derived_types.count = 0; // flang reads their aliases' definitions, but never writes any
    require(mlir_read(arena, mlir_write(arena, &unit), &again, diag));
    MlirOps ops = mlir_find_all(arena, unit.module, NULL),
            copies = mlir_find_all(arena, again.module, NULL);
    require(ops.count == copies.count);
    for (size_t i = 0; i < ops.count; i++)
        require(mlir_is(copies.items[i], ops.items[i]->name) &&
                copies.items[i]->operands.count == ops.items[i]->operands.count &&
                copies.items[i]->regions.count == ops.items[i]->regions.count);
}

void fuzz_facts(Arena *arena, Bytes input, Diag *diag) {
    UnitFacts facts, again;
    if (!facts_read(arena, bytes_to_string(arena, input), &facts, diag)) {
        require(diag->error);
        return;
    }
    const char *written = facts_write(arena, &facts);
    require(facts_read(arena, written, &again, diag));
    require(text_equal(facts_write(arena, &again), written));
}
