// The LLVM worker. main.c gives the order of the passes; each pass has a file.
#pragma once

#include "base/json.h"
#include "device/stage.h"
#include "worker/core/ir.h"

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
    bool has_unslotted_unit, is_for_gpu;
    const char *first_unit_tag;
    Values procedures; // those that binding tables name
} Worker;

// report.c. Steps, warnings and fatal errors go to the report as they happen.
void report_open(Worker *worker, const char *path);
void report(const char *key, const char *text);
void report_json(const char *key, json_t *value); // takes it over
__attribute__((format(printf, 2, 3))) void report_step(Worker *worker, const char *format, ...);

#define HOST_USES_LIST "__clang_gpu_used_external"

// load.c: reads the units and links them into worker->module.
bool load_units(Worker *worker);
// Reads one unit as a module of its own.
bool load_unit(Worker *worker, const DeviceUnit *unit, LLVMModuleRef *module);
bool parse_module(Worker *worker, Bytes code, LLVMModuleRef *module);
bool verify_module(Worker *worker, LLVMModuleRef module);
// The tag of the unit that a function came from.
const char *function_unit_tag(Worker *worker, LLVMValueRef function);
void forget_unit_tags(Worker *worker);

// join.c: links a module into worker->module, and takes it over.
bool link_module(Worker *worker, LLVMModuleRef module);
// The settings of a module that would affect the code of another that is linked with it, as text.
const char *module_settings(Worker *worker, LLVMModuleRef module);

// host_bitcode.c: for TASK_EMBEDDED, TASK_STAMP and TASK_NAME_SOURCE.
bool host_bitcode_name_source(Worker *worker, const DeviceUnit *unit, Buffer *out);
bool host_bitcode_extract(Worker *worker, const DeviceUnit *unit, Buffer *out);
bool host_bitcode_stamp(Worker *worker, const DeviceUnit *unit, Buffer *out);

// target.c
bool target_create(Worker *worker);
bool target_run_passes(Worker *worker, const char *pipeline);
bool target_emit(Worker *worker, Bytes *code);

// program.c: for a whole CUDA program.
bool program_optimise(Worker *worker);
void program_report_undefined(Worker *worker);

// lookup.c: the function or variable that a user means, by its symbol or its name in the source.
// Sets found to null if there is none, and fails if that matters or if there are several.
bool lookup_user_name(Worker *worker, const char *name, bool is_kernel, LLVMValueRef *found);

// managed.c
bool managed_apply(Worker *worker);
void managed_annotate(Worker *worker, LLVMValueRef global);
bool managed_is_annotated(Worker *worker, LLVMValueRef global);
void managed_report(Worker *worker);

// grid_constant.c
bool grid_constant_apply_requests(Worker *worker);
bool grid_constant_is_annotated(LLVMValueRef kernel, unsigned number);
void grid_constant_infer(Worker *worker);

// translators.c. The procedures are found before optimisation can drop their tables.
void translators_find_procedures(Worker *worker);
void translators_apply(Worker *worker);

// fortran/program.c: for OpenMP.
bool program_link_fortran(Worker *worker);

// slots.c
bool slots_are_wanted(const Worker *worker);
// The slot through which a function finds the host's copy of a descriptor or a procedure.
LLVMValueRef slot_for(Worker *worker, LLVMValueRef target, LLVMValueRef function);
// Makes a global one that the host can find through an offload entry, and that units may share.
void openmp_export(LLVMValueRef global);
bool slots_apply(Worker *worker);

// debug_info.c
void debug_info_name_source(Worker *worker, LLVMModuleRef module, const char *source);
void debug_info_drop_borrowed_lines(LLVMModuleRef module);

// mmra.c
void mmra_tidy(Worker *worker);
void mmra_report(Worker *worker);

// survey.c and symbols.c
void survey_module(Worker *worker);
bool symbols_report(Worker *worker, const DeviceUnit *unit);

// cycles.c: the first runs before PTX is written, and the second on its text.
void cycles_cut(Worker *worker);
bool cycles_rejoin(Worker *worker, Bytes *text);
