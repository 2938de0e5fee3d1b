#include "device/batch.h"

#include "base/file.h"
#include "device/protocol.h"

#define LLVM_LIBRARY "libLLVM.so.22.1"

bool batch_open(Assembler assembler, Batch *batch, Diag *diag) {
    Arena *arena = assembler.arena;
    *batch = (Batch){.assembler = assembler};
    Bytes worker;
    if (!cache_open(arena, &batch->cache, diag) ||
        !file_read(arena, process_own_file(arena, WORKER_PATH), &worker, diag))
        return false;
    cache_key_add(&batch->worker_key, worker);
    const char *search_path = getenv("LD_LIBRARY_PATH");
    Strings folders = strings_split(arena, search_path ? search_path : "", ":");
    vec_push(arena, &folders, LLVM_BIN_DIR "/../lib");
    vec_each (folder, &folders) {
        const char *path = arena_printf(arena, "%s/" LLVM_LIBRARY, *folder);
        if (file_is_regular(path))
            cache_key_add_tool(&batch->worker_key, path);
    }
    return true;
}

typedef struct {
    CacheKey key;
    Bytes value;
    bool is_cached;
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
        if (!tasks[i].is_cached)
            vec_push(arena, &missing, &tasks[i]);
    vec_sort(&missing, compare_heaviest_first);
    Command *commands = arena_array(arena, Command, missing.count);
    int *statuses = arena_array(arena, int, missing.count);
    for (size_t i = 0; i < missing.count; i++)
        commands[i] = missing.items[i]->command;
    if (!process_run_all(commands, missing.count, statuses, diag) || !scratch_may_go_on(diag))
        return false;
    for (size_t i = 0; i < missing.count; i++)
        missing.items[i]->status = statuses[i];
    return true;
}

// A stage's entry is the size of its report, the report, and its code.
static Bytes pack(Arena *arena, StageOutput output) {
    Buffer value = {.arena = arena};
    buffer_add(&value, &(uint64_t){output.report.size}, sizeof(uint64_t));
    buffer_add_bytes(&value, output.report);
    buffer_add_bytes(&value, output.code);
    return buffer_bytes(&value);
}

static StageOutput unpack(Bytes value) {
    Reader reader = {.bytes = value};
    uint64_t size = read_u64(&reader, 0);
    return (StageOutput){read_slice(&reader, sizeof size, size),
                         read_rest(&reader, sizeof size + size)};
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

bool batch_run_stages(const Batch *batch, const DeviceJob *jobs, size_t count,
                      DeviceResult *results, Diag *diag) {
    Arena *arena = batch->assembler.arena;
    Task *tasks = arena_array(arena, Task, count);
    StageRun *runs = arena_array(arena, StageRun, count);
    for (size_t i = 0; i < count; i++) {
        Task *task = &tasks[i];
        task->key = batch->worker_key;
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
        if (!device_stage_interpret(arena, unpack(tasks[i].value), tasks[i].status, &results[i],
                                    diag))
            return false;
    return true;
}

bool batch_assemble(const Batch *batch, Assembly *assemblies, size_t count, Diag *diag) {
    const Assembler *assembler = &batch->assembler;
    Task *tasks = arena_array(assembler->arena, Task, count);
    AssemblerRun *runs = arena_array(assembler->arena, AssemblerRun, count);
    for (size_t i = 0; i < count; i++) {
        Task *task = &tasks[i];
        task->key = batch->worker_key; // which stands for our choice of options
        cache_key_add_tool(&task->key, assembler->ptxas);
        cache_key_add_text(&task->key, arch_name(assembler->arena, assemblies[i].arch));
        cache_key_add(&task->key, assemblies[i].ptx);
        task->is_cached =
            cache_get(assembler->arena, &batch->cache, task->key, &assemblies[i].cubin);
        if (!task->is_cached && !assemble_prepare(assembler, assemblies[i].ptx, assemblies[i].arch,
                                                  NULL, &runs[i], diag))
            return false;
        task->command = runs[i].command;
        // Otherwise ptxas compiles each function again for each kernel that calls it, which takes
        // nearly twice as long. The calls are then what they are after clang's link.
        vec_push(assembler->arena, &task->command.args, "-cloning=no");
        task->weight = assemblies[i].ptx.size;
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
