// Reads the units of an OpenMP program, links them, and notes what the host needs of the result.
#include "worker/fortran/program.h"

#include "format/bitcode.h"
#include "format/flang_releases.h"

#include <llvm-c/Comdat.h>
#include <string.h>

#define KERNEL_PREFIX "__omp_offloading_"

// An operand of omp_offload.info: its kind, and for a variable then its name.
enum {
    ENTRY_IS_VARIABLE = 1,
};

LLVMValueRef program_procedure(const Program *program, const char *name) {
    Worker *worker = program->worker;
    const char *external = text_after(name, "_QP");
    LLVMValueRef found = LLVMGetNamedFunction(worker->module, name);
    if (!found && external)
        found = LLVMGetNamedFunction(worker->module, arena_printf(worker->arena, "%s_", external));
    return found || !external ? found : LLVMGetNamedFunction(worker->module, external);
}

static void add_root(Program *program, LLVMValueRef global) {
    if (global && !LLVMIsDeclaration(global) && !ir_is_local(global))
        vec_push(program->worker->arena, &program->roots,
                 ir_copy_name(program->worker->arena, global));
}

// libomptarget looks for kernels, their environments and declare-target variables by name.
static void find_roots(Program *program, LLVMModuleRef module) {
    bool is_unit = !program->worker->job.is_whole_program;
    each_function (function, module)
        if (is_unit || ir_is_kernel(function))
            add_root(program, function);
    each_global (global, module)
        if (text_starts_with(ir_name(global), KERNEL_PREFIX) ||
            text_ends_with(ir_name(global), "_decl_tgt_ref_ptr"))
            add_root(program, global);
    Values entries = ir_named_nodes(program->worker->arena, module, "omp_offload.info");
    vec_each (entry, &entries) {
        LLVMValueRef kind = LLVMGetOperand(*entry, 0);
        unsigned length = 0;
        const char *name =
            LLVMIsAConstantInt(kind) && LLVMConstIntGetZExtValue(kind) == ENTRY_IS_VARIABLE
                ? LLVMGetMDString(LLVMGetOperand(*entry, 1), &length)
                : NULL;
        if (name)
            add_root(program, LLVMGetNamedGlobalWithLength(module, name, length));
    }
}

// As on the host, the file's own definitions come before a shared library's.
static void yield_to_others(LLVMModuleRef module) {
    each_function (function, module)
        if (!LLVMIsDeclaration(function) && LLVMGetLinkage(function) == LLVMExternalLinkage)
            LLVMSetLinkage(function, LLVMWeakODRLinkage);
    each_global (global, module)
        if (!LLVMIsDeclaration(global) && LLVMGetLinkage(global) == LLVMExternalLinkage)
            LLVMSetLinkage(global, LLVMWeakODRLinkage);
}

// LLVM's linker would drop what no device code names: a type of which only the host makes objects,
// and an internal procedure that only the host points at. The latter's name is the program's alone.
static void keep_what_host_may_send(LLVMModuleRef module) {
    each_global (global, module)
        if (type_info_kind(ir_name(global)) == TYPE_INFO_DESCRIPTOR && !LLVMIsDeclaration(global) &&
            LLVMGetLinkage(global) == LLVMLinkOnceODRLinkage)
            LLVMSetLinkage(global, LLVMWeakODRLinkage);
    each_function (function, module)
        if (ir_is_local(function) && text_starts_with(ir_name(function), "_Q") &&
            !strchr(ir_name(function), '.'))
            LLVMSetLinkage(function, LLVMWeakODRLinkage);
}

// flang 23 makes each variable private to its unit, and leaves one that another unit defines with
// an undefined value. Type info, which any unit may define, still has its comdat.
static void restore_linkage(LLVMModuleRef module, const UnitFacts *facts) {
    SCOPED_ARENA(arena);
    Map is_shared = {0};
    vec_each (variable, &facts->variables)
        map_put(&arena, &is_shared, variable->symbol, variable);
    each_global (global, module) {
        if (LLVMGetLinkage(global) != LLVMInternalLinkage)
            continue;
        if (LLVMGetComdat(global)) {
            LLVMSetLinkage(global, LLVMLinkOnceODRLinkage);
        } else if (text_starts_with(ir_name(global), "_QM") ||
                   map_get(&is_shared, ir_name(global))) {
            bool is_declaration = LLVMIsUndef(LLVMGetInitializer(global));
            LLVMSetLinkage(global, is_declaration ? LLVMExternalLinkage : LLVMWeakODRLinkage);
            if (is_declaration)
                LLVMSetInitializer(global, NULL);
        }
    }
}

static void keep_unoptimised(Worker *worker, LLVMModuleRef module) {
    each_function (function, module)
        if (!LLVMIsDeclaration(function) && !ir_has_attribute(function, "alwaysinline")) {
            ir_add_attribute(worker->context, function, "noinline");
            ir_add_attribute(worker->context, function, "optnone");
        }
}

static void add_all(Arena *arena, Strings *list, const Strings *more) {
    strings_add_array(arena, list, more->items, more->count);
}

static bool add_unit(Program *program, const DeviceUnit *unit) {
    Worker *worker = program->worker;
    UnitFacts facts = {0}, *all = &program->facts;
    LLVMModuleRef module;
    report_step(worker, "reading %s", unit->name);
    if ((unit->facts && !facts_read(worker->arena, unit->facts, &facts, worker->diag)) ||
        !parse_module(worker, unit->code, &module))
        return false;
    worker->is_for_gpu = text_starts_with(LLVMGetTarget(module), "nvptx64");
    if (unit->facts) {
        debug_info_name_source(worker, module, facts.source);
        each_function (function, module)
            if (!LLVMIsDeclaration(function))
                ir_set_string_attribute(function, FROM_LAUNCHER_ATTRIBUTE, "yes");
    }
    const FlangRelease *flang = flang_release(bitcode_llvm_major(unit->code));
    if (unit->facts && flang && flang->makes_device_variables_local)
        restore_linkage(module, &facts);
    if (facts.is_for_debugger)
        keep_unoptimised(worker, module);
    all->wants_lines |= unit->facts ? facts.wants_lines
                                    : LLVMGetNamedMetadataNumOperands(module, "llvm.dbg.cu") != 0;
    all->is_for_debugger |= facts.is_for_debugger;
    add_all(worker->arena, &all->abstract_types, &facts.abstract_types);
    add_all(worker->arena, &all->pointed_at, &facts.pointed_at);
    add_all(worker->arena, &all->declared, &facts.declared);
    vec_each (variable, &facts.variables)
        vec_push(worker->arena, &all->variables, *variable);
    library_units_note(program, unit, module);
    if (unit->is_from_library)
        yield_to_others(module);
    else
        find_roots(program, module);
    if (worker->job.is_whole_program)
        keep_what_host_may_send(module);
    if (worker->module)
        return link_module(worker, module);
    worker->module = module;
    return true;
}

// Native code may be all that the program has, and then the module gets only runtimes.
static void start_empty_module(Worker *worker) {
    worker->module = LLVMModuleCreateWithNameInContext("runtimes", worker->context);
    LLVMSetTarget(worker->module, worker->job.triple);
    worker->is_for_gpu = text_starts_with(worker->job.triple, "nvptx64");
}

bool units_load(Program *program) {
    Worker *worker = program->worker;
    vec_each (unit, &worker->job.units)
        if (!add_unit(program, unit))
            return fail_in(worker->diag, unit->name);
    if (!worker->module)
        start_empty_module(worker);
    add_all(worker->arena, &program->roots, &worker->job.exports);
    vec_each (name, &worker->job.provided)
        map_put(worker->arena, &program->provided, *name, *name);
    return true;
}
