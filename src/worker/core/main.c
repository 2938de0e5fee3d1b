// fatweld-llvm REQUEST REPORT: runs one job of the device stage (see device/protocol.h).
#include "base/file.h"
#include "base/words.h"
#include "device/protocol.h"
#include "worker/cuda/tensor_memory.h"

#include <llvm-c/Support.h>
#include <stdio.h>
#include <unistd.h>

typedef struct {
    DeviceOptions options;
    HostTypes host;
    const char *output_path;
} Request;

static bool take_pair(Worker *worker, Request *request, const char *key, const char *value) {
    DeviceJob *job = &worker->job;
    if (text_equal(key, REQUEST_UNIT_PATH) && job->units.count)
        return file_read(worker->arena, value, &vec_last(&job->units)->code, worker->diag);
    if (text_equal(key, REQUEST_LIBRARY_PATH))
        return file_read(worker->arena, value, &job->library, worker->diag);
    if (text_equal(key, REQUEST_OPTION))
        return device_option_set(worker->arena, &request->options, value, worker->diag);
    if (text_equal(key, REQUEST_UNIT_NAME))
        vec_push(worker->arena, &job->units, (DeviceUnit){.name = value});
    else if (text_equal(key, REQUEST_EXPORT))
        vec_push(worker->arena, &job->exports, value);
    else if (text_equal(key, REQUEST_KERNEL_ELSEWHERE))
        vec_push(worker->arena, &job->kernels_elsewhere, value);
    else if (text_equal(key, REQUEST_SCOPE))
        job->scope = (StageScope)strtoul(value, NULL, 10);
    else if (text_equal(key, REQUEST_EMIT))
        job->emit = (Emit)strtoul(value, NULL, 10);
    else if (text_equal(key, REQUEST_ARCH))
        arch_parse(value, &job->arch);
    else if (text_equal(key, REQUEST_OUTPUT_NAME))
        job->output_name = value;
    else if (text_equal(key, REQUEST_OUTPUT_PATH))
        request->output_path = value;
    else if (text_equal(key, REQUEST_UNOPTIMISED))
        job->is_unoptimised = true;
    else if (text_equal(key, REQUEST_REPLACED_SOURCE))
        job->replaced_source = value;
    else if (text_equal(key, REQUEST_POINTED_AT))
        vec_push(worker->arena, &job->pointed_at, value);
    else if (text_equal(key, REQUEST_BINDING))
        vec_push(worker->arena, &job->bindings, value);
    else if (text_equal(key, REQUEST_CALL_MARK))
        vec_push(worker->arena, &job->call_marks, value);
    else if (text_equal(key, REQUEST_HOST_IS_KNOWN))
        job->host = &request->host;
    else if (text_equal(key, REQUEST_HOST_TYPE))
        host_types_add(worker->arena, &request->host, (HostObject){.symbol = value});
    else
        return fail(worker->diag, "the LLVM worker is from another release; reinstall fatweld");
    return true;
}

static bool read_request(Worker *worker, const char *path, Request *request) {
    Bytes text;
    if (!file_read(worker->arena, path, &text, worker->diag))
        return false;
    Strings words = words_split(worker->arena, text);
    for (size_t i = 0; i + 1 < words.count; i += 2)
        if (!take_pair(worker, request, words.items[i], words.items[i + 1]))
            return false;
    worker->job.options = &request->options;
    const DeviceUnits *units = &worker->job.units;
    if (!units->count || !worker->job.output_name || !request->output_path)
        return fail(worker->diag, "the request to the LLVM worker is incomplete");
    worker->name = units->count == 1 ? units->items[0].name
                                     : arena_printf(worker->arena, "%s and %zu more",
                                                    units->items[0].name, units->count - 1);
    return true;
}

// Slots come after optimisation, which removes uses of descriptors and copies of initialisers.
static bool rewrite(Worker *worker) {
    report_step(worker, "rewriting %s", worker->name);
    bool is_program = worker->job.scope == STAGE_PROGRAM;
    if (!target_create(worker) || !tensor_lifetimes_check(worker) || !managed_apply(worker) ||
        !grid_constant_apply_requests(worker))
        return false;
    calls_find_procedures(worker);
    if (is_program && !program_optimise(worker))
        return false;
    grid_constant_infer(worker);
    if (!calls_translate(worker) || !slots_apply(worker))
        return false;
    if (is_program)
        program_report_undefined(worker);
    // The device library comes last, as its calls to outlined bodies need no translation.
    if (worker->job.scope == STAGE_OPENMP_UNIT && !load_library(worker))
        return false;
    debug_info_restore_source(worker);
    mmra_tidy(worker);
    forget_unit_tags(worker);
    managed_report(worker);
    return verify_module(worker, worker->module);
}

static bool run_on_unit(Worker *worker, const DeviceUnit *unit, Buffer *out) {
    if (worker->job.scope == STAGE_SYMBOLS)
        return symbols_report(worker, unit);
    if (worker->job.scope == STAGE_EMBEDDED)
        return host_bitcode_extract(worker, unit, out);
    return host_bitcode_mark(worker, unit, out);
}

static bool run_on_each_unit(Worker *worker, Bytes *code) {
    Buffer out = {.arena = worker->arena};
    vec_each (unit, &worker->job.units) {
        size_t start = out.size;
        report(REPORT_UNIT, unit->name);
        report_step(worker, "reading %s", unit->name);
        if (!run_on_unit(worker, unit, &out))
            return fail_in(worker->diag, unit->name);
        report(REPORT_UNIT_SIZE, arena_printf(worker->arena, "%zu", out.size - start));
    }
    *code = buffer_bytes(&out);
    return true;
}

static bool run_on_linked_units(Worker *worker, Bytes *code) {
    if (!load_units(worker))
        return false;
    if (worker->job.scope != STAGE_SURVEY)
        return (rewrite(worker) && target_emit(worker, code)) ||
               fail_in(worker->diag, worker->name);
    survey_module(worker);
    return true;
}

static bool run(Worker *worker, const char *request_path) {
    Request *request = arena_new(worker->arena, Request);
    Bytes code = {0};
    if (!read_request(worker, request_path, request))
        return false;
    bool is_done = worker->job.scope >= STAGE_SYMBOLS ? run_on_each_unit(worker, &code)
                                                      : run_on_linked_units(worker, &code);
    return is_done && file_write(request->output_path, code, worker->diag);
}

int main(int argc, char **argv) {
    if (argc != 3) {
        (void)fputs("fatweld runs this program itself; see fatweld --help\n", stderr);
        return 2;
    }
    // Otherwise LLVM aborts on reading a module that is not valid yet, before we can repair it.
    const char *const llvm_options[] = {argv[0], "-disable-auto-upgrade-debug-info"};
    LLVMParseCommandLineOptions(COUNT_OF(llvm_options), llvm_options, NULL);

    Arena arena = {0};
    Diag diag = {.arena = &arena};
    Worker worker = {.arena = &arena, .diag = &diag, .context = LLVMContextCreate()};
    worker.builder = LLVMCreateBuilderInContext(worker.context);
    report_open(&worker, argv[2]);
    bool done = run(&worker, argv[1]);
    if (!done)
        report(REPORT_ERROR, diag.error);
    _exit(!done); // the process owns the one module; taking it apart would only cost time
}
