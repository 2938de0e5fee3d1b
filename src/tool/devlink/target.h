// One image in the making.
#pragma once

#include "devlink/devlink.h"

typedef struct {
    const char *triple, *arch;
    const char *machine; // as the triple starts
    DeviceJob job;
    DeviceUnits natives;  // cubins or objects, which a linker adds to the job's result
    Strings linker_flags; // from the user
    bool is_for_debugger, wants_lines;
    bool is_all_unoptimised; // the launcher's units
} DevlinkTarget;

// inputs.c: fills in the rest from the first three fields.
bool devlink_find_inputs(const Assembler *assembler, const DevlinkRequest *request,
                         DevlinkTarget *target, Diag *diag);

// cpu.c: links the job's object and the natives into a shared library, which that device loads.
bool devlink_for_cpu(const Assembler *assembler, const DevlinkRequest *request,
                     const DevlinkTarget *target, Bytes *code, Diag *diag);

static inline bool devlink_is_for_gpu(const DevlinkTarget *target) {
    return text_equal(target->machine, "nvptx64");
}
