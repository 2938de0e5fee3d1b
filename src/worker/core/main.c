// Runs one job of the device stage (see device/protocol.h).
#include "base/file.h"
#include "base/timing.h"
#include "device/protocol.h"
#include "device/request.h"
#include "worker/cuda/tensor_memory.h"

#include <llvm-c/Support.h>
#include <unistd.h>

static bool read_request(Worker *worker, const char *path, const char **output_path) {
    if (!request_read(worker->arena, path, &worker->job, output_path, worker->diag))
        return false;
    const DeviceUnits *units = &worker->job.units;
    worker->name = !units->count       ? worker->job.output_name
                   : units->count == 1 ? units->items[0].name
                                       : arena_printf(worker->arena, "%s and %zu more",
                                                      units->items[0].name, units->count - 1);
    return true;
}

static void set_llvm_options(Worker *worker) {
    Strings options = {0};
    // Otherwise LLVM aborts on reading a module that is not valid yet, before we can repair it.
    strings_add(worker->arena, &options, "-mllvm", "-disable-auto-upgrade-debug-info");
    // LLVM's pass for OpenMP can drop the barrier that follows a team's first thread setting the
    // team's size. The others then share out a loop wrongly, and repeat iterations.
    if (worker->job.is_openmp)
        vec_push(worker->arena, &options, "-openmp-opt-disable-barrier-elimination");
    vec_each (option, &worker->job.llvm_options)
        vec_push(worker->arena, &options, *option);
    LLVMParseCommandLineOptions((int)options.count, options.items, NULL);
}

// Slots come after optimisation, which removes uses of descriptors and copies of initialisers.
static bool rewrite(Worker *worker) {
    report_step(worker, "rewriting %s", worker->name);
    bool is_program = worker->job.is_whole_program;
    if (!target_create(worker) || !tensor_lifetimes_check(worker) || !managed_apply(worker) ||
        !grid_constant_apply_requests(worker))
        return false;
    translators_find_procedures(worker);
    if (is_program && !program_optimise(worker))
        return false;
    grid_constant_infer(worker);
    translators_apply(worker);
    if (!slots_apply(worker))
        return false;
    if (is_program)
        program_report_undefined(worker);
    mmra_tidy(worker);
    forget_unit_tags(worker);
    managed_report(worker);
    return verify_module(worker, worker->module);
}

static bool run_on_unit(Worker *worker, const DeviceUnit *unit, Buffer *out) {
    if (worker->job.task == TASK_SYMBOLS)
        return symbols_report(worker, unit);
    if (worker->job.task == TASK_EMBEDDED)
        return host_bitcode_extract(worker, unit, out);
    if (worker->job.task == TASK_NAME_SOURCE)
        return host_bitcode_name_source(worker, unit, out);
    return host_bitcode_stamp(worker, unit, out);
}

static bool run_on_each_unit(Worker *worker, Bytes *code) {
    Buffer out = {.arena = worker->arena};
    vec_each (unit, &worker->job.units) {
        size_t start = out.size;
        report(REPORT_UNIT, unit->name);
        report_step(worker, "reading %s", unit->name);
        if (!run_on_unit(worker, unit, &out))
            return fail_in(worker->diag, unit->name);
        report_json(REPORT_UNIT_SIZE, json_integer((json_int_t)(out.size - start)));
    }
    *code = buffer_bytes(&out);
    return true;
}

static bool run_on_linked_units(Worker *worker, Bytes *code) {
    if (worker->job.is_openmp)
        return program_link_fortran(worker) && target_emit(worker, code);
    if (!load_units(worker))
        return false;
    if (worker->job.task != TASK_SURVEY)
        return (rewrite(worker) && target_emit(worker, code)) ||
               fail_in(worker->diag, worker->name);
    survey_module(worker);
    return true;
}

static bool run(Worker *worker, const char *request_path) {
    const char *output_path;
    Bytes code = {0};
    if (!read_request(worker, request_path, &output_path))
        return false;
    set_llvm_options(worker);
    bool is_done = worker->job.task >= TASK_SYMBOLS ? run_on_each_unit(worker, &code)
                                                    : run_on_linked_units(worker, &code);
    return is_done && file_write(output_path, code, worker->diag);
}

// What start.c calls.
_Noreturn void worker_main(const char *request_path, const char *report_path);

void worker_main(const char *request_path, const char *report_path) {
    Arena arena = {0};
    Diag diag = {.arena = &arena};
    Worker worker = {.arena = &arena, .diag = &diag, .context = LLVMContextCreate()};
    worker.builder = LLVMCreateBuilderInContext(worker.context);
    report_open(&worker, report_path);
    bool done = run(&worker, request_path);
    if (!done)
        report(REPORT_ERROR, diag.error);
    report_json(REPORT_END, json_real(timing_now()));
    _exit(!done); // the process owns the one module; taking it apart would only cost time
}
