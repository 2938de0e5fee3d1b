// Finds the worker, and the LLVM on which it is to run a job: ours, or the later one that wrote
// some of the job's bitcode.
#pragma once

#include "device/stage.h"

typedef struct {
    const char *program, *module, *llvm;
    const char *loader;        // the one that lies beside that LLVM, if it is a later one; or null
    const DeviceUnit *too_new; // from an LLVM that was not found; or null
} WorkerFiles;

// The unit from the latest LLVM, if that is later than ours; or null.
const DeviceUnit *worker_files_latest_unit(const DeviceJob *job);
// Fails if the worker is missing. The wheel has none, and nor has a build without LLVM.
bool worker_files_find(Arena *arena, const DeviceJob *job, WorkerFiles *files, Diag *diag);
// All but the last two words of its command.
Strings worker_files_command(Arena *arena, const WorkerFiles *files);
// Adds where a toolchain keeps its libraries, if this is the folder of its programs.
void worker_files_add_toolchain(Arena *arena, const char *programs, Strings *folders);
