// Most kernels are one `teams distribute parallel do`, in which nothing else asks anything of
// OpenMP. Its runtime still keeps each team's state in shared memory, behind barriers. LLVM removes
// that only if it can see through every call in the loop, which a STOP or a recursion prevents.
//
// Such a kernel gets the few lines of devicelib/gpu/plain_loops.c instead, as one in CUDA C would
// be written. A program that has only these never loads the runtime, and links in half the time.
// The same goes for a kernel with no parallel region at all, which one thread runs.
#include "worker/fortran/program.h"

enum {
    SPMD_MODE = 2, // every thread runs the whole kernel
    // Operands of __kmpc_parallel_60, and of the loop.
    PARALLEL_CONDITION = 2,
    PARALLEL_THREADS = 3,
    PARALLEL_ARGUMENT_COUNT = 8,
    LOOP_TEAM_CHUNK = 5,
    LOOP_THREAD_CHUNK = 6,
};

bool is_openmp_runtime(LLVMValueRef function) {
    const char *name = ir_name(function);
    return text_starts_with(name, "__kmpc_") ||
           (text_starts_with(name, "omp_") && !text_equal(name, "omp_is_initial_device")) ||
           text_starts_with(name, "ompx_") || text_starts_with(name, "__llvm_omp");
}

Map functions_leading_to(Arena *arena, const Worker *worker, bool is_goal(LLVMValueRef)) {
    Map users = {0};
    Values pending = {0};
    each_function (function, worker->module)
        if (is_goal(function)) {
            map_put_pointer(arena, &users, function, function);
            vec_push(arena, &pending, function);
        }
    for (size_t i = 0; i < pending.count; i++)
        each_use (use, pending.items[i]) {
            LLVMValueRef user = LLVMIsAInstruction(LLVMGetUser(use));
            LLVMValueRef caller = user ? ir_function_of(user) : NULL;
            if (caller && !map_get_pointer(&users, caller)) {
                map_put_pointer(arena, &users, caller, caller);
                vec_push(arena, &pending, caller);
            }
        }
    return users;
}

static bool has_operand(LLVMValueRef call, unsigned number, long long value) {
    LLVMValueRef operand = LLVMIsAConstantInt(LLVMGetOperand(call, number));
    return operand && LLVMConstIntGetSExtValue(operand) == value;
}

static bool is_loop(LLVMValueRef call) {
    LLVMValueRef callee = ir_direct_callee(call);
    return callee && text_starts_with(ir_name(callee), "__kmpc_distribute_for_static_loop_") &&
           has_operand(call, LOOP_TEAM_CHUNK, 0) && has_operand(call, LOOP_THREAD_CHUNK, 0);
}

// The user's own call might stand outside the parallel region, where the answer is 1.
static bool only_sizes_loop(LLVMValueRef value) {
    each_use (use, value) {
        LLVMValueRef user = LLVMGetUser(use);
        if (!is_loop(user) && !(LLVMIsACastInst(user) && only_sizes_loop(user)))
            return false;
    }
    return true;
}

static const char *plain_name(Arena *arena, LLVMValueRef call) {
    const char *name = ir_name(ir_direct_callee(call)), *rest = text_after(name, "__kmpc_");
    return arena_printf(arena, "__fatweld_plain_%s", rest ? rest : name);
}

typedef struct {
    const Program *program;
    Arena *arena;
    const Map *users;
    const char *kernel;
    Values parts, calls; // the kernel with what flang has outlined from it; their calls of OpenMP
    unsigned regions, loops, brackets; // the last are the calls at the kernel's start and end
    bool is_serial;
} Survey;

static bool note_runtime_call(Survey *survey, LLVMValueRef call) {
    const char *name = ir_name(ir_direct_callee(call));
    vec_push(survey->arena, &survey->calls, call);
    if (!libraries_define(survey->program, plain_name(survey->arena, call)))
        return false;
    survey->brackets += text_starts_with(name, "__kmpc_target_");
    if (text_equal(name, "__kmpc_parallel_60"))
        return ++survey->regions == 1 && has_operand(call, PARALLEL_CONDITION, 1) &&
               has_operand(call, PARALLEL_THREADS, -1) &&
               has_operand(call, PARALLEL_ARGUMENT_COUNT, 1);
    if (text_starts_with(name, "__kmpc_distribute"))
        return ++survey->loops == 1 && is_loop(call);
    return !text_equal(name, "omp_get_num_threads") || only_sizes_loop(call);
}

static bool note_operand(Survey *survey, LLVMValueRef instruction, LLVMValueRef operand) {
    if (!LLVMIsAFunction(operand))
        return true;
    if (is_openmp_runtime(operand))
        return ir_direct_callee(instruction) == operand && note_runtime_call(survey, instruction);
    if (!text_starts_with(ir_name(operand), survey->kernel))
        return !map_get_pointer(survey->users, operand);
    if (!values_contain(&survey->parts, operand))
        vec_push(survey->arena, &survey->parts, operand);
    return true;
}

bool is_spmd_kernel(const Worker *worker, LLVMValueRef kernel) {
    LLVMValueRef mode = LLVMGetNamedGlobal(
        worker->module, arena_printf(worker->arena, "%s_exec_mode", ir_name(kernel)));
    LLVMValueRef value = mode ? LLVMGetInitializer(mode) : NULL;
    return value && LLVMIsAConstantInt(value) && (LLVMConstIntGetZExtValue(value) & SPMD_MODE);
}

static bool is_plain(Survey *survey) {
    survey->is_serial = !is_spmd_kernel(survey->program->worker, survey->parts.items[0]);
    for (size_t i = 0; i < survey->parts.count; i++)
        each_instruction (instruction, survey->parts.items[i])
            for (unsigned k = 0; k < ir_operand_count(instruction); k++)
                if (!note_operand(survey, instruction, LLVMGetOperand(instruction, k)))
                    return false;
    return survey->is_serial ? survey->calls.count == survey->brackets
                             : survey->regions && survey->loops;
}

static void make_plain(Worker *worker, const Survey *survey) {
    vec_each (call, &survey->calls) {
        const char *name = plain_name(survey->arena, *call);
        if (survey->is_serial && text_ends_with(name, "_target_init"))
            name = "__fatweld_serial_target_init";
        ir_redirect(*call, name);
    }
    vec_each (part, &survey->parts)
        if (part != survey->parts.items && !ir_has_attribute(*part, "noinline"))
            ir_add_attribute(worker->context, *part, "alwaysinline");
}

void plain_loops_apply(Program *program) {
    Worker *worker = program->worker;
    if (!worker->is_for_gpu || program->is_mixed)
        return;
    SCOPED_ARENA(arena);
    Map users = functions_leading_to(&arena, worker, is_openmp_runtime);
    vec_each (global, &program->reached) {
        if (!LLVMIsAFunction(*global) || LLVMGetFunctionCallConv(*global) != LLVMPTXKernelCallConv)
            continue;
        Survey survey = {program, &arena, &users, .kernel = ir_name(*global)};
        vec_push(&arena, &survey.parts, *global);
        if (is_plain(&survey))
            make_plain(worker, &survey);
    }
}
