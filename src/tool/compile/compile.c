// flang throws its device bitcode away, and its device link cannot be handed bitcode later. So we
// ask the driver for its steps and run them ourselves, changing one: where the front end would
// generate device code, it writes bitcode, and the device stage makes the file that the next step
// expects. On the way, a unit with type-bound calls gets whole binding tables (front_end.h).
// Module files, diagnostics and everything else are the compiler's own.
#include "compile/compile.h"

#include "base/file.h"
#include "base/process.h"
#include "base/replacement.h"
#include "base/words.h"
#include "compile/front_end.h"
#include "compile/jobs.h"
#include "compile/packager.h"
#include "compile/step.h"
#include "device/stage.h"

#include <string.h>

typedef struct {
    Arena *arena;
    Scratch *scratch;
    const DeviceOptions *options;
    Diag *diag;
    Map front_ends; // by the path of each file of bitcode that they have made, or will
} Launch;

static bool is_device_front_end(const Strings *step) {
    return step_is_for_device(step) && step_machine(step) && step_reads_source(step) &&
           *step_host_bitcode(step) && step_makes_code(step);
}

static bool generates_device_code(const Strings *step) {
    return step_is_for_device(step) && step_machine(step) &&
           (strings_contain(step, "-S") || strings_contain(step, "-emit-obj"));
}

// A device's front end names the host's bitcode. With -save-temps, its back end is a step of its
// own.
static FrontEnd *front_end_for(const Launch *launch, const Strings *device_step) {
    FrontEnd *front_end = map_get(&launch->front_ends, step_host_bitcode(device_step));
    return front_end ? front_end : map_get(&launch->front_ends, step_input(device_step));
}

// Runs the step with bitcode as its output, and makes the step's own output from that.
static bool generate_device_code(Launch *launch, const Strings *step, const char *source,
                                 int *status) {
    Arena *arena = launch->arena;
    const FrontEnd *front_end = front_end_for(launch, step);
    const char *bitcode = scratch_path(launch->scratch, "device.bc");
    Command command = {.args = step_with_output(arena, step, "-emit-llvm-bc", bitcode)};
    if (!process_run(&command, status, launch->diag) || *status != 0)
        return *status != 0;

    DeviceUnit unit = {.name = source};
    DeviceJob job = {.units = {.items = &unit, .count = 1},
                     .options = launch->options,
                     .scope = STAGE_OPENMP_UNIT,
                     .emit = strings_contain(step, "-S") ? EMIT_PTX : EMIT_OBJECT,
                     .output_name = "",
                     .is_unoptimised = !step_is_optimised(step)};
    if (front_end) {
        job.bindings = front_end->host.bindings;
        job.pointed_at = front_end->host.pointed_at;
        job.replaced_source = front_end->replaced_source;
        job.call_marks = front_end->call_marks;
    }
    if (!arch_parse(step_value(step, "-target-cpu"), &job.arch))
        job.arch = (Arch){0};
    const char *library = arena_printf(arena, "lib/fatweld/%s/device.bc", step_machine(step));
    DeviceResult result;
    return device_worker_is_installed(launch->diag) &&
           file_read(arena, bitcode, &unit.code, launch->diag) &&
           file_read(arena, process_own_file(arena, library), &job.library, launch->diag) &&
           device_stage_run(arena, launch->scratch, &job, &result, launch->diag) &&
           replace_file(step_value(step, "-o"), result.code, launch->diag);
}

static bool run_step(Launch *launch, Strings step, int *status) {
    const char *source = step_input(&step);
    FrontEnd *front_end = map_get(&launch->front_ends, step_value(&step, "-o"));
    if (front_end && step_reads_source(&step) && !step_is_for_device(&step))
        return front_end_run_host(front_end, &step, status);
    front_end = is_device_front_end(&step) ? front_end_for(launch, &step) : NULL;
    if (front_end && (!front_end_prepare_device(front_end, &step, status) || *status != 0))
        return *status != 0;
    if (front_end)
        map_put(launch->arena, &launch->front_ends, step_value(&step, "-o"), front_end);
    if (generates_device_code(&step))
        return generate_device_code(launch, &step, source, status);
    bool is_done;
    *status = 0;
    return packager_stand_in(launch->arena, &step, &is_done, launch->diag) &&
           (is_done || process_run(&(Command){.args = step}, status, launch->diag));
}

static bool needs_any(const Strings *step, const Strings *files) {
    vec_each (arg, step)
        vec_each (file, files)
            if (**file && strstr(*arg, *file))
                return true;
    return false;
}

// Like the driver, this goes on after a failure with the steps that do not depend on it.
static bool run_steps(Launch *launch, const DriverJobs *jobs, int *status) {
    if (*jobs->messages)
        diag_report(launch->diag, DIAG_RELAYED, "%s", jobs->messages);
    Strings missing = {0};
    vec_each (step, &jobs->commands) {
        int step_status = *status;
        if (!needs_any(step, &missing) && !run_step(launch, *step, &step_status))
            return false;
        if (step_status != 0)
            strings_add(launch->arena, &missing, step_value(step, "-o"),
                        step_value(step, "--output-file"));
        *status = *status ? *status : step_status;
    }
    return true;
}

// Saves asking the driver in a build without OpenMP.
static bool may_offload(Arena *arena, const Strings *command, Diag *diag) {
    Strings words;
    if (!words_expand(arena, command, &words, diag))
        return false; // the compiler will say why
    bool has_openmp = false;
    vec_each (word, &words)
        has_openmp |= text_starts_with(*word, "-fopenmp") || text_starts_with(*word, "--config");
    return has_openmp && !strings_contain(&words, "-###");
}

// Sets is_done unless the command has no device code for us.
static bool run_if_offloading(const Strings *command, const DeviceOptions *options, bool *is_done,
                              int *status, Diag *diag) {
    SCOPED_ARENA(arena);
    if (!may_offload(&arena, command, diag))
        return true;
    Launch launch = {&arena, scratch_create(&arena, diag), options, .diag = diag};
    DriverJobs jobs;
    if (!launch.scratch || !driver_jobs_list(&arena, launch.scratch, command, &jobs, diag))
        return false;
    vec_each (step, &jobs.commands) {
        *is_done |= is_device_front_end(step) || generates_device_code(step);
        if (is_device_front_end(step) && options->share != SHARE_NONE) {
            FrontEnd *front_end = arena_new(&arena, FrontEnd);
            *front_end = (FrontEnd){&arena, launch.scratch, .diag = diag};
            map_put(&arena, &launch.front_ends, step_host_bitcode(step), front_end);
        }
        if (step_is_for_device(step) && !step_machine(step))
            warn(diag,
                 "%s: its code for %s is left as it is; fatweld rewrites only NVPTX, x86-64 and "
                 "AArch64",
                 step_input(step), step_value(step, "-triple"));
    }
    return !*is_done || run_steps(&launch, &jobs, status);
}

bool compile_run(const Strings *command, const DeviceOptions *options, int *status, Diag *diag) {
    bool is_done = false;
    *status = 0;
    return run_if_offloading(command, options, &is_done, status, diag) &&
           (is_done || process_exec(command, diag));
}
