// The passes of an OpenMP program's device link, in order.
//
// LLVM optimises twice. The first round sees the program and Fortran's runtime, and shows which
// types are known where. The second also has OpenMP's runtime, whose calls through pointers are
// left for LLVM, which knows them.
#include "worker/fortran/program.h"

#include "abi/device_link.h"
#include "device/protocol.h"

#include <llvm-c/Comdat.h>
#include <llvm-c/DebugInfo.h>

// libomptarget writes some variables of OpenMP's runtime, and looks for them by name. The compiler
// defines others, which that runtime reads once it is linked.
static bool is_setting_of_openmp(LLVMValueRef global) {
    return text_starts_with(ir_name(global), "__omp_rtl_device_") ||
           (text_starts_with(ir_name(global), "__omp_rtl_") &&
            LLVMGetLinkage(global) == LLVMWeakODRLinkage);
}

// A later pass may want more of the device library. It must then share the variables that are here
// already, but not the functions, whose parameters LLVM may have changed.
static void internalise(const Program *program, LLVMValueRef global) {
    const char *name = ir_name(global);
    bool may_be_wanted_again =
        !program->is_complete && libraries_define(program, name) &&
        (text_starts_with(name, "__fatweld_") || text_starts_with(name, "__nv_"));
    bool is_shared = may_be_wanted_again && !LLVMIsAFunction(global);
    LLVMSetLinkage(global, is_shared ? LLVMLinkOnceODRLinkage : LLVMInternalLinkage);
    LLVMSetVisibility(global, LLVMDefaultVisibility);
    if (may_be_wanted_again && !is_shared)
        ir_rename(global, arena_printf(program->worker->arena, "%s.taken", name));
}

static void keep_or_internalise(const Program *program, const Map *roots, LLVMValueRef global) {
    if (LLVMIsDeclaration(global) || ir_is_llvm_own(global))
        return;
    LLVMSetComdat(global, NULL);
    LLVMLinkage linkage = LLVMGetLinkage(global);
    if (!map_get(roots, ir_name(global)) && !is_setting_of_openmp(global)) {
        internalise(program, global);
    } else if (linkage == LLVMLinkOnceODRLinkage || linkage == LLVMLinkOnceAnyLinkage) {
        LLVMSetLinkage(global,
                       linkage == LLVMLinkOnceODRLinkage ? LLVMWeakODRLinkage : LLVMWeakAnyLinkage);
    } else if (ir_is_local(global)) {
        LLVMSetLinkage(global, LLVMExternalLinkage);
    }
}

// Everything but the roots becomes local, so that LLVM may inline it or drop it.
static bool sweep(Program *program, const Strings *also_kept) {
    Worker *worker = program->worker;
    SCOPED_ARENA(arena);
    Map roots = {0};
    vec_each (name, &program->roots)
        map_put(&arena, &roots, *name, *name);
    vec_each (name, also_kept)
        map_put(&arena, &roots, *name, *name);
    each_function (function, worker->module) {
        keep_or_internalise(program, &roots, function);
        if (worker->is_for_gpu) { // so that all suit this GPU, and each other
            ir_set_string_attribute(function, "target-cpu", NULL);
            ir_set_string_attribute(function, "target-features", NULL);
        }
    }
    each_global (global, worker->module)
        keep_or_internalise(program, &roots, global);
    return target_run_passes(worker, "globaldce");
}

static Strings names_of_type_copies(const Program *program) {
    Strings names = {0};
    vec_each (type, &program->types)
        vec_push(program->worker->arena, &names,
                 ir_copy_name(program->worker->arena, type_copy(program, *type)));
    return names;
}

// A shared library's kernels are in its own image, and only these lists would keep them here.
static void drop_lists_of_kernels(Worker *worker) {
    for (LLVMValueRef next, global = LLVMGetFirstGlobal(worker->module); global; global = next) {
        next = LLVMGetNextGlobal(global);
        if (text_starts_with(ir_name(global), "llvm.compiler.used"))
            LLVMDeleteGlobal(global);
    }
}

static bool prepare(Program *program) {
    Worker *worker = program->worker;
    if (!units_load(program) || !target_create(worker) || !managed_apply(worker) ||
        !libraries_open(program, &worker->job.libraries))
        return false;
    report_step(worker, "linking %s", worker->name);
    drop_lists_of_kernels(worker);
    debug_info_drop_borrowed_lines(worker->module);
    each_function (function, worker->module)
        if (*ir_string_attribute(worker->arena, function, FROM_LAUNCHER_ATTRIBUTE))
            descriptors_align(worker, function);
    shared_memory_mend(worker);
    characters_pass_as_stock_does(program);
    if (worker->job.is_whole_program)
        memory_check_allocations(worker);
    variables_declare(program);
    types_read(program);
    types_give_identities(program);
    pointers_make_closures(program);
    pointers_give_identities(program);
    if (program->is_mixed || worker->job.calls_other_files)
        pins_add(program);
    runtime_calls_choose(program);
    program->makes_calls_direct = true;
    if (!program_complete(program))
        return false;
    program->makes_calls_direct = false;
    variables_study_kernels(program);
    return true;
}

// A call that is marked "tail" promises not to touch its caller's stack. LLVM's pass for OpenMP
// moves allocations onto the stack and leaves those marks, so that what such a call wrote there
// counts as undefined, and the code that reads it is deleted.
static void forbid_tail_calls(Worker *worker) {
    each_function (function, worker->module) {
        ir_set_string_attribute(function, "disable-tail-calls", "true");
        each_instruction (call, function)
            if (LLVMIsACallInst(call) && LLVMGetTailCallKind(call) == LLVMTailCallKindTail)
                LLVMSetTailCallKind(call, LLVMTailCallKindNone);
    }
}

static bool optimise(Program *program, const Strings *type_copies, const char *pipeline,
                     bool has_openmp_pass) {
    report_step(program->worker, "optimising %s", program->worker->name);
    types_fold(program);
    numberings_fold(program);
    if (!program_complete(program) || !sweep(program, type_copies))
        return false;
    library_units_report_procedures(program);
    if (has_openmp_pass)
        forbid_tail_calls(program->worker);
    return target_run_passes(program->worker, pipeline);
}

static bool is_used(const Worker *worker, const char *name) {
    LLVMValueRef global = ir_find(worker->module, name);
    return global && ir_is_used(global);
}

// The CPU device has the host's own stack and heap, and calls the host directly.
static void report_needs(const Program *program) {
    if (!program->worker->is_for_gpu)
        return;
    if (is_used(program->worker, TICKETS_SYMBOL) || program->needs.uses_heap)
        report(REPORT_IMAGE_NEED, NEED_CHANNEL);
    if (program->needs.uses_heap)
        report(REPORT_IMAGE_NEED, NEED_HEAP);
    if (program->needs.recurses)
        report(REPORT_IMAGE_NEED, NEED_STACK);
}

// What is added from here on is small, and is only inlined.
static bool finish(Program *program) {
    Worker *worker = program->worker;
    types_fold(program);
    numberings_fold(program);
    types_define_lookups(program);
    numbering_define(program, &program->procedure_numbers, &(Values){0});
    memory_gather_frames(worker);
    if (!variables_make_table(program) || !program_complete(program))
        return false;
    recursion_guard(program);
    if (!undefined_stop(program) || !program_complete(program))
        return false;
    if (worker->is_for_gpu)
        wide_reals_retype_variables(worker);
    else if (!host_calls_redirect(program))
        return false;
    program->is_complete = true;
    // A CPU image falls back on its own copy of a type, which must outlast the tokens.
    Strings kept = worker->is_for_gpu ? (Strings){0} : names_of_type_copies(program);
    if (!sweep(program, &kept) ||
        !target_run_passes(worker, "always-inline,function(instcombine<no-verify-fixpoint>,"
                                   "simplifycfg,early-cse),globaldce") ||
        !identities_resolve(program))
        return false;
    strings_add(worker->arena, &program->roots, IMAGE_RECORD_SYMBOL, FIRST_RECORD_SYMBOL);
    faults_warn(program);
    report_needs(program);
    if (program->is_mixed)
        return slots_apply(worker);
    vec_push(worker->arena, &program->roots, WHOLE_PROGRAM_SYMBOL);
    openmp_export(ir_add_variable(worker->module, WHOLE_PROGRAM_SYMBOL,
                                  LLVMConstNull(LLVMInt64TypeInContext(worker->context))));
    return sweep(program, &(Strings){0});
}

static bool calls_openmp(const Program *program) {
    each_function (function, program->worker->module)
        if (LLVMIsDeclaration(function) && is_openmp_runtime(function))
            return true;
    return program->worker->job.exports.count != 0;
}

// LLVM's pass for OpenMP runs on any module with this flag. It can take minutes over a long
// procedure, and its gain is in the GPU's OpenMP runtime, so it is kept out until that is linked.
static void allow_openmp_pass(Worker *worker, bool is_allowed) {
    static const char *const keys[] = {"fatweld-openmp", "openmp"};
    Values flags = ir_named_nodes(worker->arena, worker->module, "llvm.module.flags");
    vec_each (flag, &flags) {
        unsigned length;
        const char *key = LLVMGetMDString(LLVMGetOperand(*flag, 1), &length);
        if (length == strlen(keys[!is_allowed]) && !memcmp(key, keys[!is_allowed], length))
            LLVMReplaceMDNodeOperandWith(*flag, 1,
                                         LLVMMDStringInContext2(worker->context, keys[is_allowed],
                                                                strlen(keys[is_allowed])));
    }
}

static bool link_program(Program *program) {
    Worker *worker = program->worker;
    Strings type_copies = names_of_type_copies(program);
    faults_note_ways(program);
    memory_move_automatics(program);
    if (worker->is_for_gpu)
        wide_reals_stop(program);
    plain_loops_apply(program);
    threads_apply(program);
    inlining_limit(program);
    allow_openmp_pass(worker, false);
    if (!optimise(program, &type_copies, "lto-pre-link<O2>", false))
        return false;
    // OpenMP's runtime may call it in nearly any kernel, and needs little.
    program->needs.uses_heap = is_used(worker, "malloc");
    // Only the pipeline for a link folds the state of OpenMP's runtime away.
    bool needs_openmp = calls_openmp(program), has_openmp_pass = needs_openmp && worker->is_for_gpu;
    allow_openmp_pass(worker, has_openmp_pass);
    return (!needs_openmp || libraries_open(program, &worker->job.openmp_libraries)) &&
           optimise(program, &type_copies, has_openmp_pass ? "lto<O2>,default<O2>" : "default<O2>",
                    has_openmp_pass) &&
           finish(program);
}

// A unit by itself keeps all that it defines, and leaves the rest undefined.
static bool finish_unit(Program *program) {
    Worker *worker = program->worker;
    types_fold(program);
    if (worker->is_for_gpu)
        forbid_tail_calls(worker);
    return (worker->job.is_unoptimised || target_run_passes(worker, "default<O2>")) &&
           slots_apply(worker);
}

bool program_link_fortran(Worker *worker) {
    bool is_unit = !worker->job.is_whole_program;
    Program program = {worker, .is_mixed = is_unit || worker->job.has_stock_code,
                       .type_numbers.function = "__fatweld_type_number",
                       .procedure_numbers.function = "__fatweld_procedure_number"};
    worker->has_unslotted_unit = true;
    worker->first_unit_tag = unit_tag(worker->arena, &(Strings){0}, worker->job.output_name);
    if (!prepare(&program) || !(is_unit ? finish_unit(&program) : link_program(&program)))
        return false;
    summary_report(&program);
    if (worker->job.packs_arguments)
        cpu_kernels_unpack_arguments(worker);
    if (!program.facts.wants_lines)
        LLVMStripModuleDebugInfo(worker->module);
    if (worker->job.reports_ir)
        report(REPORT_IR, LLVMPrintModuleToString(worker->module));
    return verify_module(worker, worker->module);
}
