// The LLVM worker. main.c gives the order of the passes; each pass has a file.
#pragma once

#include "device/stage.h"
#include "device/worker/ir.h"

#include <llvm-c/TargetMachine.h>

typedef struct {
    Arena *arena;
    Diag *diag;
    DeviceJob job;
    const char *name; // of the inputs, for messages

    LLVMContextRef context;
    LLVMModuleRef module;
    LLVMBuilderRef builder;
    LLVMTargetMachineRef machine;
    const char *llvm_error; // the first that LLVM has reported
    bool has_unslotted_unit;
} Worker;

// report.c. Steps, warnings and fatal errors go to the report as they happen.
void report_open(Worker *worker, const char *path);
void report(const char *key, const char *value);
__attribute__((format(printf, 2, 3))) void report_step(Worker *worker, const char *format, ...);

// load.c: reads the units and links them into worker->module.
bool load_units(Worker *worker);
bool verify_module(Worker *worker, LLVMModuleRef module);
// The tag of the unit that a function came from.
const char *function_unit_tag(Worker *worker, LLVMValueRef function);
void forget_unit_tags(Worker *worker);

// target.c
bool target_create(Worker *worker);
bool target_run_passes(Worker *worker, const char *pipeline);
bool target_emit(Worker *worker, Bytes *code);

// program.c: for STAGE_PROGRAM.
bool program_optimise(Worker *worker);
bool program_check_complete(Worker *worker);

// lookup.c: the function or variable that a user means, by its symbol or its name in the source.
// Sets found to null if there is none, and fails if that matters or if there are several.
bool lookup_user_name(Worker *worker, const char *name, bool is_kernel, LLVMValueRef *found);

bool managed_apply(Worker *worker);
void managed_annotate(Worker *worker, LLVMValueRef global);
void managed_report(Worker *worker);

bool grid_constant_apply(Worker *worker);

bool slots_apply(Worker *worker);
