// Each job becomes a task with a cache key: a hash of its input, its options and the tool that
// would run it. Tasks that the cache lacks run as child processes, the heaviest first. Their
// results are stored, and then read in the jobs' own order.
#include "device/batch.h"

#include "base/file.h"
#include "device/bundles.h"
#include "device/worker_files.h"
#include "format/bitcode.h"

enum {
    BITCODE_FOR_ONE_START = 512 << 10, // takes about as long to read as the worker takes to start
};

// It covers the worker's own bytes, and its LLVM.
static bool worker_key(const DeviceJob *job, CacheKey *key, Diag *diag) {
    SCOPED_ARENA(arena);
    WorkerFiles files;
    Bytes module;
    if (!worker_files_find(&arena, job, &files, diag) ||
        !file_read(&arena, files.module, &module, diag))
        return false;
    *key = (CacheKey){0};
    cache_key_add(key, module);
    cache_key_add_tool(key, files.llvm);
    return true;
}

bool batch_open(Assembler assembler, Batch *batch, Diag *diag) {
    *batch = (Batch){.assembler = assembler};
    return cache_open(assembler.arena, &batch->cache, diag) &&
           worker_key(&(DeviceJob){0}, &batch->own_key, diag);
}

typedef struct {
    CacheKey key;
    Bytes value;
    bool is_cached, has_run;
    size_t weight; // the heaviest start first, so that no core waits long at the end
    Command command;
    int status;
} Task;

static int compare_heaviest_first(const void *left, const void *right) {
    const Task *a = *(Task *const *)left, *b = *(Task *const *)right;
    return a->weight != b->weight ? ORDER(b->weight, a->weight) : ORDER(a, b);
}

static bool run_tasks(Arena *arena, Task *tasks, size_t count, Diag *diag) {
    VEC(Task *) missing = {0};
    for (size_t i = 0; i < count; i++)
        if (!tasks[i].is_cached && !tasks[i].has_run)
            vec_push(arena, &missing, &tasks[i]);
    vec_sort(&missing, compare_heaviest_first);
    Command *commands = arena_array(arena, Command, missing.count);
    int *statuses = arena_array(arena, int, missing.count);
    for (size_t i = 0; i < missing.count; i++)
        commands[i] = missing.items[i]->command;
    if (!process_run_all(commands, missing.count, statuses, diag) || !scratch_may_go_on(diag))
        return false;
    for (size_t i = 0; i < missing.count; i++) {
        missing.items[i]->status = statuses[i];
        missing.items[i]->has_run = true;
    }
    return true;
}

// A stage's entry is the sizes of its report and its code, those two, and then its messages.
static Bytes pack(Arena *arena, StageOutput output) {
    Buffer value = {.arena = arena};
    buffer_add(&value, &(uint64_t){output.report.size}, sizeof(uint64_t));
    buffer_add(&value, &(uint64_t){output.code.size}, sizeof(uint64_t));
    buffer_add_bytes(&value, output.report);
    buffer_add_bytes(&value, output.code);
    buffer_add_bytes(&value, output.messages);
    return buffer_bytes(&value);
}

static StageOutput unpack(Bytes value) {
    Reader reader = {.bytes = value};
    uint64_t sizes[2];
    read_into(&reader, 0, sizes, sizeof sizes);
    return (StageOutput){read_slice(&reader, sizeof sizes, sizes[0]),
                         read_slice(&reader, sizeof sizes + sizes[0], sizes[1]),
                         read_rest(&reader, sizeof sizes + sizes[0] + sizes[1])};
}

static bool finish_stage(const Batch *batch, Task *task, const StageRun *run, Diag *diag) {
    StageOutput output;
    if (task->is_cached)
        return true;
    if (!device_stage_collect(batch->assembler.arena, run, &output, diag))
        return false;
    task->value = pack(batch->assembler.arena, output);
    if (task->status == 0)
        cache_put(&batch->cache, task->key, task->value, diag);
    return true;
}

bool batch_run_stages(Batch *batch, const DeviceJob *jobs, size_t count, DeviceResult *results,
                      Diag *diag) {
    Arena *arena = batch->assembler.arena;
    Task *tasks = arena_array(arena, Task, count);
    StageRun *runs = arena_array(arena, StageRun, count);
    for (size_t i = 0; i < count; i++) {
        Task *task = &tasks[i];
        task->key = batch->own_key;
        if (worker_files_latest_unit(&jobs[i]) && !worker_key(&jobs[i], &task->key, diag))
            return false;
        device_job_add_to_key(&jobs[i], &task->key);
        task->is_cached = cache_get(arena, &batch->cache, task->key, &task->value);
        if (!task->is_cached &&
            !device_stage_prepare(arena, batch->assembler.scratch, &jobs[i], &runs[i], diag))
            return false;
        task->command = runs[i].command;
        vec_each (unit, &jobs[i].units)
            task->weight += unit->code.size;
    }
    if (!run_tasks(arena, tasks, count, diag))
        return false;
    // All are stored first, so that one unit's error does not cost the others' work.
    for (size_t i = 0; i < count; i++)
        if (!finish_stage(batch, &tasks[i], &runs[i], diag))
            return false;
    for (size_t i = 0; i < count; i++)
        if (!device_stage_interpret(arena, &jobs[i], unpack(tasks[i].value), tasks[i].status,
                                    &results[i], diag))
            return false;
    return true;
}

bool batch_run_on_each(Batch *batch, StageTask task, const DeviceUnits *units, UnitResult **results,
                       Diag *diag) {
    Arena *arena = batch->assembler.arena;
    VEC(BundlePiece) pieces = {0};
    vec_each (unit, units)
        vec_push(arena, &pieces,
                 (BundlePiece){arena_printf(arena, "%u", bitcode_llvm_major(unit->code)),
                               unit->code, unit->code.size});
    size_t count;
    const size_t *numbers =
        bundles_find(arena, pieces.items, pieces.count, BITCODE_FOR_ONE_START, &count);
    DeviceJob *jobs = arena_array(arena, DeviceJob, count);
    for (size_t i = 0; i < count; i++)
        jobs[i] = (DeviceJob){.options = arena_new(arena, DeviceOptions),
                              .task = task,
                              .output_name = "none",
                              .toolchain_folders = batch->toolchain_folders};
    for (size_t i = 0; i < units->count; i++)
        vec_push(arena, &jobs[numbers[i]].units, units->items[i]);
    DeviceResult *of_jobs = arena_array(arena, DeviceResult, count);
    if (!batch_run_stages(batch, jobs, count, of_jobs, diag))
        return false;
    *results = arena_array(arena, UnitResult, units->count);
    for (size_t i = units->count; i--;) {
        DeviceResult *result = &of_jobs[numbers[i]];
        if (!result->units.count)
            return fail(diag, "the LLVM worker is from another release; reinstall fatweld");
        (*results)[i] = result->units.items[--result->units.count];
    }
    return true;
}

static bool prepare_assembly(const Batch *batch, Assembly *assembly, Task *task, AssemblerRun *run,
                             Diag *diag) {
    const Assembler *assembler = &batch->assembler;
    task->key = batch->own_key;
    cache_key_add_tool(&task->key, assembler->ptxas);
    cache_key_add_text(&task->key, arch_name(assembler->arena, assembly->arch));
    cache_key_add_text(&task->key, assembly->is_relocatable ? "relocatable" : "");
    cache_key_add_text(&task->key, assembly->has_lines ? "lines" : "");
    cache_key_add_text(&task->key, assembly->may_clone ? "cloning" : "");
    cache_key_add(&task->key, assembly->ptx);
    task->is_cached = cache_get(assembler->arena, &batch->cache, task->key, &assembly->cubin);
    if (task->is_cached)
        return true;
    if (!assemble_prepare(assembler, assembly->ptx, assembly->arch, NULL, run, diag))
        return false;
    // Otherwise ptxas compiles each function again for each kernel that calls it, which takes
    // nearly twice as long. The calls are then what they are after clang's link.
    if (!assembly->may_clone)
        vec_push(assembler->arena, &run->command.args, "-cloning=no");
    if (assembly->has_lines)
        vec_push(assembler->arena, &run->command.args, "--generate-line-info");
    if (assembly->is_relocatable)
        assemble_make_relocatable(assembler, run);
    task->command = run->command;
    task->weight = assembly->ptx.size;
    return true;
}

bool batch_assemble(const Batch *batch, Assembly *assemblies, size_t count, Diag *diag) {
    const Assembler *assembler = &batch->assembler;
    Task *tasks = arena_array(assembler->arena, Task, count);
    AssemblerRun *runs = arena_array(assembler->arena, AssemblerRun, count);
    for (size_t i = 0; i < count; i++)
        if (!prepare_assembly(batch, &assemblies[i], &tasks[i], &runs[i], diag))
            return false;
    if (!run_tasks(assembler->arena, tasks, count, diag))
        return false;
    for (size_t i = 0; i < count; i++)
        if (assemble_met_undefined_function(&runs[i], tasks[i].status)) {
            assemble_make_relocatable(assembler, &runs[i]);
            tasks[i].command = runs[i].command;
            tasks[i].has_run = false;
        }
    if (!run_tasks(assembler->arena, tasks, count, diag))
        return false;
    for (size_t i = 0; i < count; i++) {
        if (tasks[i].is_cached)
            continue;
        if (!assemble_collect(assembler, &runs[i], tasks[i].status, &assemblies[i].cubin, diag))
            return false;
        cache_put(&batch->cache, tasks[i].key, assemblies[i].cubin, diag);
    }
    return true;
}

static CacheKey link_key(const Batch *batch, const char *nvlink, const NativeLink *link) {
    CacheKey key = batch->own_key;
    cache_key_add_tool(&key, nvlink);
    cache_key_add_text(&key, arch_name(batch->assembler.arena, link->arch));
    vec_each (cubin, &link->cubins)
        cache_key_add(&key, *cubin);
    vec_each (library, &link->libraries)
        cache_key_add(&key, library->bytes);
    return key;
}

bool batch_link(const Batch *batch, const char *nvlink, NativeLink *links, size_t count,
                Diag *diag) {
    const Assembler *assembler = &batch->assembler;
    Task *tasks = arena_array(assembler->arena, Task, count);
    NvlinkRun *runs = arena_array(assembler->arena, NvlinkRun, count);
    for (size_t i = 0; i < count; i++) {
        Task *task = &tasks[i];
        Bytes cached;
        task->is_cached = links[i].cubin.size || links[i].undefined.count;
        if (task->is_cached)
            continue;
        task->key = link_key(batch, nvlink, &links[i]);
        task->is_cached = cache_get(assembler->arena, &batch->cache, task->key, &cached);
        if (task->is_cached)
            links[i].cubin = cached;
        else if (!nvlink_prepare(assembler, nvlink, &links[i], &runs[i], diag))
            return false;
        task->command = runs[i].command;
    }
    if (!run_tasks(assembler->arena, tasks, count, diag))
        return false;
    for (size_t i = 0; i < count; i++) {
        if (tasks[i].is_cached)
            continue;
        if (!nvlink_collect(assembler, &runs[i], tasks[i].status, &links[i], diag))
            return false;
        if (links[i].cubin.size)
            cache_put(&batch->cache, tasks[i].key, links[i].cubin, diag);
    }
    return true;
}
