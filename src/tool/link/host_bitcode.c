// Has the LLVM worker do two things to host objects of bitcode. It takes out their embedded device
// code. And for a trial link it adds a mark to each archive member, a hash of its bytes, so that
// the output shows which members were taken.
#include "link/host_bitcode.h"

#include "device/batch.h"

#include <xxhash.h>

static bool run_worker(Linker *linker, StageScope scope, const Units *units, UnitResult **results) {
    DeviceUnits inputs = {0};
    vec_each (unit, units)
        vec_push(linker->arena, &inputs, (DeviceUnit){(*unit)->name, .code = (*unit)->bytes});
    Batch batch;
    return linker_ensure_scratch(linker) &&
           batch_open((Assembler){linker->arena, .scratch = linker->scratch}, &batch,
                      linker->diag) &&
           batch_run_on_each(&batch, scope, &inputs, results, linker->diag);
}

bool host_bitcode_read(Linker *linker) {
    const Units *units = &linker->inputs->bitcode_units;
    UnitResult *results = NULL;
    if (units->count && !run_worker(linker, STAGE_EMBEDDED, units, &results))
        return false;
    for (size_t i = 0; i < units->count; i++)
        units->items[i]->embedded = results[i].code;
    return true;
}

bool host_bitcode_mark(Linker *linker) {
    Units members = {0};
    vec_each (unit, &linker->inputs->bitcode_units)
        if ((*unit)->is_optional && (*unit)->embedded.size)
            vec_push(linker->arena, &members, *unit);
    UnitResult *results = NULL;
    if (members.count && !run_worker(linker, STAGE_MARK, &members, &results))
        return false;
    for (size_t i = 0; i < members.count; i++) {
        members.items[i]->is_left_out = true;
        members.items[i]->replacement = results[i].code;
    }
    return true;
}

// Members with the same bytes have the same mark, and each mark stands for one of them.
void host_bitcode_read_marks(const Inputs *inputs, const ElfFile *output) {
    const ElfSection *section = elf_section_named(output, BITCODE_MARK_SECTION);
    Reader marks = {.bytes = section ? section->bytes : (Bytes){0}};
    SCOPED_ARENA(arena);
    bool *is_used = arena_array(&arena, bool, marks.bytes.size);
    vec_each (entry, &inputs->bitcode_units) {
        Unit *unit = *entry;
        uint64_t mark = XXH3_64bits(unit->bytes.data, unit->bytes.size);
        for (size_t at = 0; unit->is_left_out && at < marks.bytes.size; at += sizeof mark)
            if (!is_used[at] && read_u64(&marks, at) == mark) {
                is_used[at] = true;
                unit->is_left_out = false;
            }
    }
}
