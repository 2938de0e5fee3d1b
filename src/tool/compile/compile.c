// The launcher asks flang's driver for its steps and runs them itself, with three changes:
//
// - The front ends stop at HLFIR, to be edited (front_end.h).
// - The device's side ends at bitcode. The steps that would make machine code of it are skipped,
//   and the bitcode goes into the host's object, for the device link (packager.h).
// - The link goes straight to ld.fatweld (link_step.h).
//
// Module files, diagnostics and everything else are the compiler's own.
#include "compile/compile.h"

#include "base/file.h"
#include "base/replacement.h"
#include "base/words.h"
#include "compile/front_end.h"
#include "compile/jobs.h"
#include "compile/link_step.h"
#include "compile/packager.h"
#include "compile/step.h"
#include "device/worker_files.h"
#include "format/flang_releases.h"

typedef struct {
    Arena *arena;
    Scratch *scratch;
    const CompileRequest *request;
    Diag *diag;
    const FlangRelease *flang;
    bool is_device_only; // the user wants the device's code itself, and no host object

    // Each by the path of a step's output.
    Map front_ends; // of the host's bitcode
    Map codes;      // a KeptCode, for each file of device code that is never written
    Map holders;    // files that hold kept code: to a bool, whether that has entries
} Launch;

static bool is_device_front_end(const Strings *step) {
    return step_is_for_device(step) && step_reads_source(step) && *step_host_bitcode(step) &&
           step_makes_code(step);
}

// What is known of the first of the step's inputs that the map has.
static void *find_input(const Strings *step, const Map *map) {
    vec_each (arg, step) {
        const char *embedded = text_after(*arg, "-fembed-offload-object=");
        void *found = map_get(map, embedded ? embedded : *arg);
        if (found)
            return found;
    }
    return NULL;
}

// One unit's code by itself, with slots and translated calls, as it would link beside stock code.
static bool write_device_code(Launch *launch, const Strings *step, const KeptCode *code) {
    DeviceUnit unit = {code->facts.source, code->bitcode,
                       .facts = facts_write(launch->arena, &code->facts)};
    DeviceJob job = {.units = {.items = &unit, .count = 1},
                     .options = &launch->request->options,
                     .is_openmp = true,
                     .emit = strings_contain(step, "-S")              ? EMIT_PTX
                             : strings_contain(step, "-emit-llvm")    ? EMIT_LL
                             : strings_contain(step, "-emit-llvm-bc") ? EMIT_BC
                                                                      : EMIT_OBJECT,
                     .output_name = "",
                     .is_unoptimised = !step_is_optimised(step)};
    if (!arch_parse(step_value(step, "-target-cpu"), &job.arch))
        job.arch = (Arch){0};
    const char *path = process_own_file(
        launch->arena, arena_printf(launch->arena, "lib/fatweld/%s/device.bc", step_machine(step)));
    DeviceUnit library = {.name = "the device library"};
    job.libraries = (DeviceUnits){.items = &library, .count = 1};
    job.llvm_options = code->facts.llvm_options;
    DeviceResult result;
    job.toolchain_folders = step_toolchain_folders(launch->arena, step);
    return worker_files_find(launch->arena, &job, &(WorkerFiles){0}, launch->diag) &&
           file_read(launch->arena, path, &library.code, launch->diag) &&
           device_stage_run(launch->arena, launch->scratch, &job, &result, launch->diag) &&
           replace_file(step_output(step), result.code, launch->diag);
}

static bool run_device_front_end(Launch *launch, const Strings *step, int *status) {
    FrontEnd *front_end = map_get(&launch->front_ends, step_host_bitcode(step));
    KeptCode *code = arena_new(launch->arena, KeptCode);
    if (!front_end_run_device(front_end, step, launch->is_device_only ? KEEP_DECLARED : KEEP_ALL,
                              &code->bitcode, &code->facts, status) ||
        *status != 0)
        return *status != 0;
    if (launch->is_device_only)
        return write_device_code(launch, step, code);
    code->facts.own_options = launch->request->options.as_given;
    map_put(launch->arena, &launch->codes, step_output(step), code);
    // With -save-temps, this is where the user looks for it.
    return !strings_contain(step, "-emit-llvm-bc") ||
           replace_file(step_output(step), code->bitcode, launch->diag);
}

static bool run_packager(Launch *launch, const Strings *step) {
    bool *has_entries = arena_new(launch->arena, bool);
    map_put(launch->arena, &launch->holders, step_output(step), has_entries);
    return packager_run(launch->arena, step, &launch->codes, has_entries, launch->diag);
}

// Under -save-temps flang asks itself to assemble, which only clang can.
static Command command_for(Arena *arena, const Strings *step) {
    Command command = {0};
    const char *program = step->items[0];
    strings_add_array(arena, &command.args, step->items, step->count);
    if (strings_contain(step, "-cc1as"))
        command.args.items[0] =
            arena_printf(arena, "%.*sclang", (int)(path_base_name(program) - program), program);
    return command;
}

static bool run_host_step(Launch *launch, const Strings *step, int *status) {
    const bool *has_entries = find_input(step, &launch->holders);
    Command command = command_for(launch->arena, step);
    command.purpose = has_entries ? "flang, to the host's object" : NULL;
    if (!process_run(&command, status, launch->diag))
        return false;
    if (*status != 0 || !has_entries)
        return true;
    map_put(launch->arena, &launch->holders, step_output(step), has_entries);
    return packager_finish_object(step_output(step), *has_entries, launch->diag);
}

static bool packages_kept_code(const Launch *launch, const Strings *step) {
    const char *image = step_joined_value(step, "--image=file=");
    const char *end = strstr(image, ",triple=");
    return end &&
           map_get(&launch->codes, arena_strndup(launch->arena, image, (size_t)(end - image)));
}

static bool run_step(Launch *launch, const Strings *step, int *status) {
    *status = 0;
    FrontEnd *front_end = map_get(&launch->front_ends, step_output(step));
    if (front_end)
        return front_end_run_host(front_end, step, status);
    if (is_device_front_end(step) && map_get(&launch->front_ends, step_host_bitcode(step)))
        return run_device_front_end(launch, step, status);
    if (packages_kept_code(launch, step))
        return run_packager(launch, step);
    if (link_step_is(step)) {
        Command link = link_step_command(launch->arena, step, launch->request->must_weld);
        return process_run(&link, status, launch->diag);
    }
    const KeptCode *code = find_input(step, &launch->codes);
    if (!code)
        return run_host_step(launch, step, status);
    map_put(launch->arena, &launch->codes, step_output(step), code);
    return true;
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
        if (!needs_any(step, &missing) && !run_step(launch, step, &step_status))
            return false;
        if (step_status != 0)
            vec_push(launch->arena, &missing, step_output(step));
        *status = *status ? *status : step_status;
    }
    return true;
}

static bool is_made_from_source(const DriverJobs *jobs, const char *path) {
    vec_each (step, &jobs->commands)
        if (text_equal(step_output(step), path))
            return step_reads_source(step);
    return false;
}

static bool knows_every_target(const DriverJobs *jobs, Diag *diag) {
    vec_each (step, &jobs->commands)
        if (step_is_for_device(step) && !step_machine(step)) {
            warn(diag,
                 "%s: its code for %s is left as it is; fatweld rewrites only NVPTX, x86-64 and "
                 "AArch64",
                 step_input(step), step_value(step, "-triple"));
            return false;
        }
    return true;
}

// Returns whether any step is to change.
static bool plan_steps(Launch *launch, const DriverJobs *jobs) {
    bool keeps_code =
        launch->request->options.share != SHARE_NONE && knows_every_target(jobs, launch->diag);
    bool links = false;
    launch->is_device_only = true;
    vec_each (step, &jobs->commands) {
        links |= link_step_is(step);
        launch->is_device_only &= !packager_is_step(step);
        if (!keeps_code || !is_device_front_end(step) ||
            !is_made_from_source(jobs, step_host_bitcode(step)))
            continue;
        FrontEnd *front_end = arena_new(launch->arena, FrontEnd);
        *front_end = (FrontEnd){launch->arena, launch->scratch, launch->diag, launch->flang,
                                .device_step = *step};
        map_put(launch->arena, &launch->front_ends, step_host_bitcode(step), front_end);
    }
    return links || launch->front_ends.count;
}

// Saves asking the driver in a build without OpenMP. It also takes options from a variable and from
// configuration files.
static bool may_matter(Arena *arena, const Strings *command, Diag *diag) {
    static const char *const options[] = {"-fopenmp", "--config", "-fuse-ld=/", "--ld-path="};
    Strings words;
    if (!words_expand(arena, command, &words, diag) || strings_contain(&words, "-###"))
        return false; // the compiler will say why it cannot read a response file
    vec_each (word, &words)
        for (size_t i = 0; i < COUNT_OF(options); i++)
            if (text_starts_with(*word, options[i]))
                return true;
    return getenv("FCC_OVERRIDE_OPTIONS") != NULL;
}

static bool run_if_it_matters(const CompileRequest *request, bool *is_done, int *status,
                              Diag *diag) {
    SCOPED_ARENA(arena);
    if (!may_matter(&arena, &request->command, diag))
        return true;
    Launch launch = {&arena, scratch_create(&arena, diag), request, .diag = diag};
    DriverJobs jobs;
    if (!launch.scratch ||
        !driver_jobs_list(&arena, launch.scratch, &request->command, &jobs, diag))
        return false;
    unsigned release = flang_that_signed(jobs.banner);
    launch.flang = flang_release(release);
    *is_done = plan_steps(&launch, &jobs);
    if (launch.front_ends.count && !(launch.flang && launch.flang->map_type))
        return fail(diag,
                    "%s is flang %u, and this fatweld compiles only with flang %d to %u; use one "
                    "of those%s, or pass --share-types=none to get the compiler's own code",
                    request->command.items[0], release, WORKER_LLVM_MAJOR,
                    flang_newest_known()->number,
                    flang_is_later(release) ? " or a later fatweld" : "");
    return !*is_done || run_steps(&launch, &jobs, status);
}

bool compile_run(const CompileRequest *request, int *status, Diag *diag) {
    bool is_done = false;
    *status = 0;
    return run_if_it_matters(request, &is_done, status, diag) &&
           (is_done || process_exec(&request->command, diag));
}
