// The device stage: links bitcode, rewrites it and compiles it.
//
// LLVM is slow to load and ends the process on some bad input, so the work is done by a worker
// program (worker/), started once for each job.
#pragma once

#include "abi/table_format.h"
#include "abi/variables.h"
#include "base/cache.h"
#include "base/process.h"
#include "base/scratch.h"
#include "device/facts.h"
#include "device/options.h"
#include "format/arch.h"

typedef enum {
    TASK_COMPILE, // links the units, rewrites them, and gives their code
    TASK_SURVEY,  // links them, and only reports their annotations

    // These handle each unit by itself.
    TASK_SYMBOLS,     // reports its symbols
    TASK_EMBEDDED,    // for host bitcode: gives the offload binaries inside it
    TASK_STAMP,       // for host bitcode: gives it back with a stamp
    TASK_NAME_SOURCE, // for host bitcode: gives it back with its name in its debug information
} StageTask;

// A stamp puts the XXH3-64 of the original bitcode into this section of whatever is linked from it.
#define BITCODE_STAMP_SECTION ".fatweld.bitcode"

typedef enum {
    EMIT_PTX,    // or a CPU's assembly
    EMIT_OBJECT, // for a CPU
    EMIT_LL,
    EMIT_BC,
    EMIT_CUBIN, // the worker writes PTX for these two
    EMIT_FATBIN,
} Emit;

typedef struct {
    const char *name;     // for messages
    Bytes code;           // bitcode or IR text
    const char *facts;    // from the launcher (facts.h), or null
    bool is_from_library; // a shared one, whose kernels are in an image of its own
} DeviceUnit;

typedef VEC(DeviceUnit) DeviceUnits;

typedef struct {
    DeviceUnits units;
    const DeviceOptions *options;
    StageTask task;
    bool is_whole_program; // or else undefined names stay so, for other device code to define
    bool is_openmp;        // whose device may be a CPU
    Emit emit;
    Arch arch;               // {0}: as the units say
    const char *output_name; // its base name goes into the unit tags
    const HostTypes *host;   // null: assume that the host has every type
    DeviceUnits libraries;   // from which to take what is undefined; an earlier one wins
    Strings llvm_options;
    bool is_unoptimised;
    Strings toolchain_folders; // that may have a later LLVM's library; the worker never sees them

    // For a program.
    Strings exports; // names that native code, which is linked afterwards, defines or uses
    Strings kernels_elsewhere; // of templates, which another module provides

    // For an OpenMP program.
    const char *triple;
    unsigned image_number;
    const char *how_to_supply_runtimes; // for the message, if one that kernels need is missing
    DeviceUnits openmp_libraries;
    Strings provided;    // the names that native code defines
    Strings pointed_at;  // procedures that host code which the launcher never saw may point at
    bool has_stock_code; // Fortran that did not go through the launcher
    Strings host_descriptors;
    bool sees_every_type; // if its units have those: no other can come from the host
    bool reports_ir;
    bool packs_arguments;   // as a later LLVM's CPU device does
    bool calls_other_files; // as the CPU device can
} DeviceJob;

typedef struct {
    Strings owns;   // definitions of which a program must have just one
    Strings offers; // those that each module may have a copy of
    Strings needs;
    Strings wants; // used, but they may stay undefined
    Strings kernels, variables;
    uint64_t weight;      // about how much there is to compile, in instructions
    const char *settings; // units may share a module only if these match; null: never
} DeviceSymbols;

// A made-up symbol, owned by every unit that takes a function's address or calls through one. That
// puts them all in one module, since such an address means nothing in another.
#define FUNCTION_ADDRESSES "the addresses of functions"

typedef struct {
    DeviceSymbols symbols;
    Bytes code;
} UnitResult;

// These two become a LinkedVariable and a KernelVariables (abi/variables.h).
typedef struct {
    const char *name;
    VariableFact fact;
    uint64_t storage_size;
} HostVariable;

typedef struct {
    const char *name;
    bool may_allocate, starts_threads;
    VEC(VariableUse) uses;
} KernelUses;

typedef struct {
    Bytes code;
    const char *ir; // as text, before code generation; if the job asks
    Strings slots;
    Strings properties;                // for the image, each as KEY=VALUE
    VEC(TableVariable) managed;        // defined here, without the slots
    Strings host_types_read;           // type info that the GPU may now read on the host
    Strings grid_constants, mmra_tags; // from a survey
    Strings undefined;                 // in a program; the driver or a library may have them
    Strings image_needs;
    Strings library_units;  // the digests of those that went into the image
    uint64_t called_weight; // the instructions that each kernel calls, added up
    VEC(HostVariable) host_variables;
    VEC(KernelUses) kernel_uses;
    Strings addresses_in_record, addresses_in_places; // host symbols: see abi/device_link.h
    VEC(UnitResult) units;                            // where each is handled by itself
} DeviceResult;

bool device_stage_run(Arena *arena, Scratch *scratch, const DeviceJob *job, DeviceResult *result,
                      Diag *diag);

// The steps of device_stage_run, for running many jobs at once and caching what they give.
typedef struct {
    Command command;
    const char *report_path, *output_path;
} StageRun;

typedef struct {
    Bytes report, code;
    Bytes messages; // its standard error
} StageOutput;

void device_job_add_to_key(const DeviceJob *job, CacheKey *key);
bool device_stage_prepare(Arena *arena, Scratch *scratch, const DeviceJob *job, StageRun *run,
                          Diag *diag);
bool device_stage_collect(Arena *arena, const StageRun *run, StageOutput *output, Diag *diag);
bool device_stage_interpret(Arena *arena, const DeviceJob *job, StageOutput output, int status,
                            DeviceResult *result, Diag *diag);
