// A procedure that kernels may reach, and that has no device code, is named now, and stops the run
// if it is called.
#include "worker/fortran/places.h"
#include "worker/fortran/program.h"

#include <ctype.h>
#include <dlfcn.h>

#define RUNTIME_PREFIX "_FortranA"

// flang's entry points that are not named after their intrinsic, or that share one.
static const struct {
    const char *start, *words;
} RUNTIME_WORDS[] = {
    {"ioOutputNamelist", "output of a namelist"},
    {"ioGetAsynchronousId", "asynchronous output"},
    {"io", "this I/O"},
    {"Pause", "PAUSE"},
    {"SystemClock", "SYSTEM_CLOCK"},
    {"RandomSeed", "RANDOM_SEED"},
    {"ArgumentCount", "COMMAND_ARGUMENT_COUNT"},
    {"GetEnvVariable", "GET_ENVIRONMENT_VARIABLE"},
    {"GetCwd", "GETCWD"},
    {"GetPID", "GETPID"},
};

void build_stop(Worker *worker, const char *function, const char *message, LLVMValueRef identity) {
    LLVMValueRef arguments[] = {text_constant(worker, message), identity};
    ir_call(worker->builder, worker->module, function, LLVMVoidTypeInContext(worker->context),
            arguments, identity ? 2 : 1);
    LLVMBuildUnreachable(worker->builder);
}

// A CPU image is linked with the host's C, Fortran and OpenMP runtimes. This program has the first.
static bool is_given_by_system(const Worker *worker, const char *name) {
    static const char *const by_driver[] = {"malloc", "free", "vprintf", "__assertfail"};
    if (worker->is_for_gpu)
        return text_is_one_of(name, by_driver);
    return text_starts_with(name, "_Fortran") || text_starts_with(name, "__") ||
           text_starts_with(name, "omp_") || text_starts_with(name, "fatweld_rt_") ||
           text_starts_with(name, "_Z") || dlsym(dlopen("libm.so.6", RTLD_LAZY), name);
}

static bool is_missing(const Program *program, LLVMValueRef global) {
    const char *name = ir_name(global);
    return LLVMIsDeclaration(global) && ir_is_used(global) && !ir_may_stay_undefined(global) &&
           !map_get(&program->provided, name) && !is_given_by_system(program->worker, name);
}

// CpuTime is CPU_TIME.
static const char *runtime_words(Arena *arena, const char *entry) {
    for (size_t i = 0; i < COUNT_OF(RUNTIME_WORDS); i++)
        if (text_starts_with(entry, RUNTIME_WORDS[i].start))
            return RUNTIME_WORDS[i].words;
    const char *words = "";
    for (const unsigned char *at = (const unsigned char *)entry; *at; at++)
        words = arena_printf(arena, "%s%s%c", words,
                             *words && isupper(*at) && islower(at[-1]) ? "_" : "", toupper(*at));
    return words;
}

static const char *describe_call(Arena *arena, const char *callee) {
    const char *entry = text_after(callee, RUNTIME_PREFIX);
    if (entry)
        return arena_printf(arena, "uses %s, which cannot run on a GPU",
                            runtime_words(arena, entry));
    return arena_printf(arena,
                        text_ends_with(callee, HOST_ONLY_SUFFIX)
                            ? "calls %s, which has OpenMP constructs that only the host can run"
                            : "calls %s, which has no device code",
                        procedure_name(arena, callee));
}

// Few kernels mean to do the I/O that they can reach, so that gets no warning.
static void stop_calls(Program *program, LLVMValueRef function) {
    Worker *worker = program->worker;
    const char *name = ir_name(function), *fault = describe_call(worker->arena, name);
    Values calls = ir_calls_of(worker->arena, worker->module, name);
    for (size_t i = calls.count; i-- > 0;)
        faults_stop_before(program, calls.items[i], fault,
                           !text_starts_with(name, RUNTIME_PREFIX "io"));
    ir_start_function(worker->builder, function);
    build_stop(worker, "__fatweld_fail", arena_printf(worker->arena, "a kernel %s", fault), NULL);
}

// A whole library is missing if one of its commonest entry points is.
static bool has_libraries_for(const Program *program, LLVMValueRef function) {
    Worker *worker = program->worker;
    const char *name = ir_name(function), *entry = text_after(name, RUNTIME_PREFIX),
               *supply = worker->job.how_to_supply_runtimes;
    if (is_openmp_runtime(function) && !libraries_define(program, "__kmpc_target_init"))
        return fail(
            worker->diag,
            "its kernels need OpenMP's runtime for GPUs, libompdevice.a, which is missing; %s",
            supply);
    if (entry && !text_starts_with(entry, "io") &&
        !libraries_define(program, RUNTIME_PREFIX "Assign"))
        return fail(worker->diag,
                    "its kernels need Fortran's runtime for GPUs, libflang_rt.runtime.a, which is "
                    "missing; %s",
                    supply);
    if (text_starts_with(name, "__nv_") && !libraries_define(program, "__nv_exp"))
        return fail(worker->diag, "its kernels need NVIDIA's mathematics, "
                                  "nvvm/libdevice/libdevice.10.bc, which is missing; "
                                  "put the ptxas of a whole CUDA toolkit on PATH");
    return true;
}

bool undefined_stop(Program *program) {
    Worker *worker = program->worker;
    each_function (function, worker->module)
        if (worker->is_for_gpu && is_missing(program, function) &&
            !has_libraries_for(program, function))
            return false;
    each_global (global, worker->module)
        if (is_missing(program, global) && !identity_symbol(global) &&
            !text_starts_with(ir_name(global), "__fatweld_"))
            return fail(worker->diag, "a kernel uses %s, which no unit defines for the device",
                        ir_name(global));
    each_function (function, worker->module)
        if (is_missing(program, function) && !text_starts_with(ir_name(function), "__fatweld_"))
            stop_calls(program, function);
    return true;
}
