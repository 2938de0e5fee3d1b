// Has the LLVM worker do two things to host objects of bitcode. It takes out their embedded device
// code. And for a trial link it adds a stamp to each archive member, a hash of its bytes, so that
// the output shows which members were taken.
#include "link/host_bitcode.h"

#include "device/batch.h"

#include <xxhash.h>

static bool run_worker(Linker *linker, StageTask task, const Units *units, UnitResult **results) {
    DeviceUnits inputs = {0};
    vec_each (unit, units)
        vec_push(linker->arena, &inputs, (DeviceUnit){(*unit)->name, .code = (*unit)->bytes});
    Batch batch;
    if (!linker_ensure_scratch(linker) ||
        !batch_open((Assembler){linker->arena, .scratch = linker->scratch}, &batch, linker->diag))
        return false;
    batch.toolchain_folders = linker->line->folders;
    return batch_run_on_each(&batch, task, &inputs, results, linker->diag);
}

bool host_bitcode_read(Linker *linker) {
    const Units *units = &linker->inputs->bitcode_units;
    UnitResult *results = NULL;
    if (units->count && !run_worker(linker, TASK_EMBEDDED, units, &results))
        return false;
    for (size_t i = 0; i < units->count; i++)
        units->items[i]->embedded = results[i].code;
    return true;
}

bool host_bitcode_stamp(Linker *linker) {
    Units members = {0};
    vec_each (unit, &linker->inputs->bitcode_units)
        if ((*unit)->is_optional && (*unit)->embedded.size)
            vec_push(linker->arena, &members, *unit);
    UnitResult *results = NULL;
    if (members.count && !run_worker(linker, TASK_STAMP, &members, &results))
        return false;
    for (size_t i = 0; i < members.count; i++) {
        members.items[i]->is_left_out = true;
        members.items[i]->replacement = results[i].code;
    }
    return true;
}

// Members with the same bytes have the same stamp, and each stamp stands for one of them.
void host_bitcode_read_stamps(const Inputs *inputs, const ElfFile *output) {
    const ElfSection *section = elf_section_named(output, BITCODE_STAMP_SECTION);
    Reader stamps = {.bytes = section ? section->bytes : (Bytes){0}};
    SCOPED_ARENA(arena);
    bool *is_used = arena_array(&arena, bool, stamps.bytes.size);
    vec_each (entry, &inputs->bitcode_units) {
        Unit *unit = *entry;
        uint64_t stamp = XXH3_64bits(unit->bytes.data, unit->bytes.size);
        for (size_t at = 0; unit->is_left_out && at < stamps.bytes.size; at += sizeof stamp)
            if (!is_used[at] && read_u64(&stamps, at) == stamp) {
                is_used[at] = true;
                unit->is_left_out = false;
            }
    }
}
