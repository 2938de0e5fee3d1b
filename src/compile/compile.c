// flang throws its device bitcode away, and its device link cannot be handed bitcode later. So we
// ask the driver for its steps and run them ourselves, changing one: where the front end would
// generate device code, it writes bitcode, and the device stage makes the file that the next step
// expects. Module files, diagnostics and everything else are the compiler's own.
#include "compile/compile.h"

#include "base/process.h"
#include "base/replacement.h"
#include "base/words.h"
#include "compile/jobs.h"
#include "device/stage.h"

#include <string.h>

typedef struct {
    Arena *arena;
    Scratch *scratch;
    const DeviceOptions *options;
    Diag *diag;
} Launch;

static const char *value_of(const Strings *step, const char *option) {
    for (size_t i = step->count; i-- > 1;)
        if (text_equal(step->items[i - 1], option))
            return step->items[i];
    return "";
}

static bool is_device_step(const Strings *step) {
    return strings_contain(step, "-fc1") && strings_contain(step, "-fopenmp-is-target-device");
}

static bool has_our_target(const Strings *step) {
    const char *triple = value_of(step, "-triple");
    return text_starts_with(triple, "nvptx64") || text_starts_with(triple, "x86_64") ||
           text_starts_with(triple, "aarch64");
}

static bool generates_device_code(const Strings *step) {
    return is_device_step(step) && has_our_target(step) &&
           (strings_contain(step, "-S") || strings_contain(step, "-emit-obj"));
}

static bool is_level(const char *arg) {
    return text_starts_with(arg, "-O") && arg[2] && !arg[3];
}

static bool is_optimised(const Strings *step) {
    bool optimises = false;
    vec_each (arg, step)
        optimises = is_level(*arg) ? !text_equal(*arg, "-O0") : optimises;
    return optimises;
}

// Runs the step with bitcode as its output. A quiet run is also unoptimised.
static bool make_bitcode(Launch *launch, const Strings *step, bool is_quiet, Bytes *bitcode,
                         int *status) {
    const char *path = scratch_path(launch->scratch, "device.bc");
    Command command = {.stderr_path = is_quiet ? "/dev/null" : NULL};
    for (size_t i = 0; i < step->count; i++) {
        const char *arg = step->items[i];
        if (i && text_equal(step->items[i - 1], "-o"))
            arg = path;
        else if (text_equal(arg, "-S") || text_equal(arg, "-emit-obj"))
            arg = "-emit-llvm-bc";
        else if (is_quiet && is_level(arg))
            arg = "-O0";
        vec_push(launch->arena, &command.args, arg);
    }
    return process_run(&command, status, launch->diag) &&
           (*status != 0 || file_read(launch->arena, path, bitcode, launch->diag));
}

static bool run_device_step(Launch *launch, const Strings *step, int *status) {
    DeviceUnit unit = {.name = *vec_last(step)};
    DeviceJob job = {.options = launch->options,
                     .scope = STAGE_OPENMP_UNIT,
                     .emit = strings_contain(step, "-S") ? EMIT_PTX : EMIT_OBJECT,
                     .output_name = "",
                     .is_unoptimised = !is_optimised(step)};
    if (!make_bitcode(launch, step, false, &unit.code, status) || *status != 0)
        return *status != 0;
    // The optimiser drops unused binding tables, and only they tell which procedures to pin.
    if (!job.is_unoptimised && launch->options->share != SHARE_NONE &&
        (!make_bitcode(launch, step, true, &job.binding_tables, status) || *status != 0))
        return fail(launch->diag,
                    "%s: the compiler fails on it at -O0, which fatweld needs for its binding "
                    "tables; see why by compiling it so",
                    unit.name);
    if (!arch_parse(value_of(step, "-target-cpu"), &job.arch))
        job.arch = (Arch){0};
    vec_push(launch->arena, &job.units, unit);
    DeviceResult result;
    return device_stage_run(launch->arena, launch->scratch, &job, &result, launch->diag) &&
           replace_file(value_of(step, "-o"), result.code, launch->diag);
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
        if (!needs_any(step, &missing) &&
            !(generates_device_code(step)
                  ? run_device_step(launch, step, &step_status)
                  : process_run(&(Command){.args = *step}, &step_status, launch->diag)))
            return false;
        if (step_status != 0)
            strings_add(launch->arena, &missing, value_of(step, "-o"),
                        value_of(step, "--output-file"));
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
    Launch launch = {&arena, scratch_create(&arena, diag), options, diag};
    DriverJobs jobs;
    if (!launch.scratch || !driver_jobs_list(&arena, launch.scratch, command, &jobs, diag))
        return false;
    vec_each (step, &jobs.commands) {
        *is_done |= generates_device_code(step);
        if (is_device_step(step) && !has_our_target(step))
            warn(diag,
                 "%s: its code for %s is left as it is; fatweld rewrites only NVPTX, x86-64 and "
                 "AArch64",
                 *vec_last(step), value_of(step, "-triple"));
    }
    return !*is_done || run_steps(&launch, &jobs, status);
}

bool compile_run(const Strings *command, const DeviceOptions *options, int *status, Diag *diag) {
    bool is_done = false;
    *status = 0;
    return run_if_offloading(command, options, &is_done, status, diag) &&
           (is_done || process_exec(command, diag));
}
