// Reads the input files, and sends bitcode to the LLVM worker or edits PTX as text. Either way
// gives PTX or bitcode, which ptxas then turns into a cubin or a fatbin if that was asked for.
#include "device/job.h"

#include "base/replacement.h"
#include "device/assemble.h"
#include "device/ptx_edit.h"
#include "device/units.h"
#include "device/user_names.h"

#include <string.h>

static bool find_managed(Arena *arena, const Ptx *ptx, const Strings *names, Strings *symbols,
                         Diag *diag) {
    Strings variables = {0};
    vec_each (declaration, &ptx->declarations)
        if (declaration->kind == PTX_VARIABLE && ptx_has_word(declaration, ".global"))
            vec_push(arena, &variables, declaration->name);
    vec_each (name, names) {
        const char *symbol;
        if (!user_name_find(*name, &variables, false, &symbol, diag))
            return false;
        if (!symbol)
            return user_name_is_missing(*name, false, diag);
        vec_push(arena, symbols, symbol);
    }
    return true;
}

static bool run_on_ptx(Arena *arena, const DeviceJob *job, const DeviceUnit *unit,
                       DeviceResult *result, Diag *diag) {
    if (job->units.count > 1)
        return fail(
            diag,
            "PTX cannot be linked here; give one file at a time, and link the results with nvlink");
    if (job->emit == EMIT_LL || job->emit == EMIT_BC || job->options->grid_constants.count)
        return fail(diag, "it is PTX, and %s needs bitcode",
                    job->options->grid_constants.count ? "--grid-constant" : "that output");
    Bytes text = {unit->code.data, strnlen((const char *)unit->code.data, unit->code.size)};
    Ptx ptx;
    Strings managed = {0};
    if (!ptx_read(arena, text, &ptx, diag) ||
        !find_managed(arena, &ptx, &job->options->managed, &managed, diag))
        return false;
    if (job->arch.sm && !arch_compiles_for(ptx.header.arch, job->arch))
        return fail(diag, "PTX for %s cannot run on %s; choose another --arch",
                    arch_name(arena, ptx.header.arch), arch_name(arena, job->arch));
    PtxPlan plan = ptx_plan(arena, &ptx, job->options->share, NULL);
    privacy_warn(&plan.graph, &plan.decision, unit->name, diag);
    result->code = ptx_edit(arena, &plan, ptx_unit_tag(arena, &ptx, job->output_name), &managed,
                            &result->slots);
    return true;
}

static bool run_stage(Arena *arena, Scratch *scratch, const DeviceJob *job, DeviceResult *result,
                      Diag *diag) {
    *result = (DeviceResult){0};
    vec_each (unit, &job->units)
        if (ptx_read_header(unit->code, &(PtxHeader){0}))
            return run_on_ptx(arena, job, unit, result, diag) || fail_in(diag, unit->name);
    return device_stage_run(arena, scratch, job, result, diag);
}

static bool finish(const Assembler *assembler, const DeviceJob *job, Bytes *code, Diag *diag) {
    PtxHeader header;
    if ((job->emit != EMIT_CUBIN && job->emit != EMIT_FATBIN) || !ptx_read_header(*code, &header))
        return true;
    Arch arch = job->arch.sm ? job->arch : header.arch;
    if (job->emit == EMIT_CUBIN)
        return assemble_cubin(assembler, *code, arch, NULL, code, diag);
    Fatbin fatbin = {0};
    Bytes cubin = {0};
    if ((assembler->ptxas && !assemble_cubin(assembler, *code, arch, NULL, &cubin, diag)) ||
        !assemble_add_entries(assembler->arena, &fatbin, arch, cubin, *code, diag))
        return false;
    if (!assembler->ptxas)
        note(diag, "there is no ptxas, so the fatbin holds PTX only");
    *code = fatbin_write(assembler->arena, &fatbin);
    return true;
}

bool device_job_run(const DeviceRequest *request, Diag *diag) {
    SCOPED_ARENA(arena);
    DeviceJob job = {.options = &request->options,
                     .emit = request->emit,
                     .arch = request->arch,
                     .output_name = request->output};
    vec_each (path, &request->inputs) {
        DeviceUnit unit = {0};
        if (!device_read_unit(&arena, *path, request->arch, &unit, diag))
            return false;
        vec_push(&arena, &job.units, unit);
    }
    Scratch *scratch = scratch_create(&arena, diag);
    DeviceResult result;
    if (!scratch || !run_stage(&arena, scratch, &job, &result, diag))
        return false;
    Assembler assembler = assembler_find(&arena, scratch);
    if (!finish(&assembler, &job, &result.code, diag))
        return fail_in(diag, strings_join(&arena, &request->inputs, ", "));
    if (!request->is_dry_run)
        return replace_file(request->output, result.code, diag);
    note(diag, "would write %zu bytes to %s; slots: %zu", result.code.size, request->output,
         result.slots.count);
    return true;
}
