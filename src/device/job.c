#include "device/job.h"

#include "base/file.h"
#include "device/assemble.h"
#include "device/units.h"
#include "format/ptx.h"

static bool finish(const Assembler *assembler, Emit emit, Bytes *code, Diag *diag) {
    PtxHeader header;
    if (emit == EMIT_CUBIN && ptx_read_header(*code, &header))
        return assemble_cubin(assembler, *code, header.arch, NULL, code, diag);
    if (emit != EMIT_FATBIN)
        return true;
    Fatbin fatbin = {0};
    if (!assemble_into_fatbin(assembler, *code, &fatbin, diag))
        return false;
    if (!assembler->ptxas)
        note(diag, "there is no ptxas, so the fatbin holds PTX only");
    *code = fatbin_write(assembler->arena, &fatbin);
    return true;
}

bool device_job_run(const DeviceRequest *request, Diag *diag) {
    SCOPED_ARENA(arena);
    DeviceJob job = {.options = &request->options,
                     .scope = STAGE_PART,
                     .emit = request->emit,
                     .arch = request->arch,
                     .output_name = request->output};
    vec_each (path, &request->inputs) {
        DeviceUnit unit;
        if (!device_read_unit(&arena, *path, request->arch, &unit, diag))
            return false;
        vec_push(&arena, &job.units, unit);
    }
    Scratch *scratch = scratch_create(&arena, diag);
    DeviceResult result;
    if (!scratch || !device_stage_run(&arena, scratch, &job, &result, diag))
        return false;
    Assembler assembler = assembler_find(&arena, scratch);
    if (!finish(&assembler, request->emit, &result.code, diag))
        return fail_in(diag, strings_join(&arena, &request->inputs, ", "));
    if (!request->is_dry_run)
        return file_replace(request->output, result.code, diag);
    note(diag, "would write %zu bytes to %s; slots: %zu", result.code.size, request->output,
         result.slots.count);
    return true;
}
