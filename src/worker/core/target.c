// Chooses the target and the PTX version, and writes the output.
#include "worker/cuda/tensor_memory.h"

#include <llvm-c/BitWriter.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <string.h>

#define INITIALISE_TARGET(name)                                                                    \
    (LLVMInitialize##name##TargetInfo(), LLVMInitialize##name##Target(),                           \
     LLVMInitialize##name##TargetMC(), LLVMInitialize##name##AsmPrinter())

enum {
    OLDEST_SM = 75,  // that CUDA 13 supports
    OLDEST_PTX = 77, // below it, LLVM silently drops grid_constant
    NEWEST_PTX_OF_LLVM_22 = 90,
    NEWEST_PTX_OF_LLVM_23 = 93,
};

static Arch choose_arch(Worker *worker) {
    if (worker->job.arch.sm)
        return worker->job.arch;
    Arch newest = {.sm = OLDEST_SM};
    each_function (function, worker->module) {
        Arch arch;
        if (arch_parse(ir_string_attribute(worker->arena, function, "target-cpu"), &arch) &&
            (arch.sm > newest.sm || (arch.sm == newest.sm && arch.suffix)))
            newest = arch;
    }
    return newest;
}

// LLVM takes the version from the target machine alone, whatever the functions were compiled for.
static unsigned choose_ptx_version(Worker *worker, Arch arch) {
    unsigned version = arch_oldest_ptx(arch) > OLDEST_PTX ? arch_oldest_ptx(arch) : OLDEST_PTX;
    each_function (function, worker->module) {
        const char *feature =
            strstr(ir_string_attribute(worker->arena, function, "target-features"), "+ptx");
        unsigned wanted = feature ? (unsigned)strtoul(feature + strlen("+ptx"), NULL, 10) : 0;
        version = wanted > version ? wanted : version;
    }
    unsigned newest = ir_llvm_major() > 22 ? NEWEST_PTX_OF_LLVM_23 : NEWEST_PTX_OF_LLVM_22;
    return version < newest ? version : newest;
}

static LLVMCodeGenOptLevel level_of(const Worker *worker) {
    return worker->job.is_unoptimised ? LLVMCodeGenLevelNone : LLVMCodeGenLevelDefault;
}

// Each function names its own CPU and features.
static void create_for_cpu(Worker *worker) {
    INITIALISE_TARGET(X86);
    INITIALISE_TARGET(AArch64);
    LLVMInitializeX86AsmParser();
    LLVMInitializeAArch64AsmParser();
    const char *triple = LLVMGetTarget(worker->module);
    bool is_x86 = text_starts_with(triple, "x86_64");
    worker->machine = LLVMCreateTargetMachine(LLVMGetTargetFromName(is_x86 ? "x86-64" : "aarch64"),
                                              triple, is_x86 ? "x86-64" : "generic", "",
                                              level_of(worker), LLVMRelocPIC, LLVMCodeModelDefault);
}

bool target_create(Worker *worker) {
    if (!worker->is_for_gpu) {
        create_for_cpu(worker);
        return true;
    }
    INITIALISE_TARGET(NVPTX);
    Arch arch = choose_arch(worker);
    if (!arch_is_known(arch))
        return fail(worker->diag, "LLVM %u cannot compile for %s; choose another GPU",
                    ir_llvm_major(), arch_name(worker->arena, arch));
    worker->machine = LLVMCreateTargetMachine(
        LLVMGetTargetFromName("nvptx64"), LLVMGetTarget(worker->module),
        arch_name(worker->arena, arch),
        arena_printf(worker->arena, "+ptx%u", choose_ptx_version(worker, arch)), level_of(worker),
        LLVMRelocDefault, LLVMCodeModelDefault);
    LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(worker->machine);
    LLVMSetModuleDataLayout(worker->module, layout);
    LLVMDisposeTargetData(layout);
    return true;
}

bool target_run_passes(Worker *worker, const char *pipeline) {
    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    LLVMErrorRef error = LLVMRunPasses(worker->module, pipeline, worker->machine, options);
    LLVMDisposePassBuilderOptions(options);
    if (!error)
        return true;
    char *message = LLVMGetErrorMessage(error);
    diag_set_error(worker->diag, "LLVM cannot run %s: %s", pipeline, message);
    LLVMDisposeErrorMessage(message);
    return false;
}

static Bytes take_buffer(Worker *worker, LLVMMemoryBufferRef buffer) {
    size_t size = LLVMGetBufferSize(buffer);
    Bytes bytes = {(const uint8_t *)arena_strndup(worker->arena, LLVMGetBufferStart(buffer), size),
                   size};
    LLVMDisposeMemoryBuffer(buffer);
    return bytes;
}

static bool generate(Worker *worker, LLVMCodeGenFileType type, Bytes *code) {
    char *message = NULL;
    LLVMMemoryBufferRef buffer;
    if (LLVMTargetMachineEmitToMemoryBuffer(worker->machine, worker->module, type, &message,
                                            &buffer))
        worker->llvm_error = message;
    if (worker->llvm_error)
        return fail(worker->diag, "LLVM cannot compile it: %s", worker->llvm_error);
    *code = take_buffer(worker, buffer);
    return true;
}

// LLVM respells only local names, so PTX would get flang's dots and minus signs.
static void respell_type_info(Worker *worker) {
    each_global (global, worker->module) {
        const char *name = arena_printf(worker->arena, "%s", ir_name(global));
        if (type_info_kind(name))
            ir_rename(global, portable_name(worker->arena, name));
    }
}

// The optimiser takes a large variable with no stated alignment to have 16 bytes, and PTX would
// not.
static void state_alignments(Worker *worker) {
    LLVMTargetDataRef layout = LLVMGetModuleDataLayout(worker->module);
    each_global (global, worker->module)
        if (!LLVMIsDeclaration(global) && !LLVMGetAlignment(global) && !ir_is_llvm_own(global))
            LLVMSetAlignment(global, LLVMPreferredAlignmentOfGlobal(layout, global));
}

static bool generate_ptx(Worker *worker, Bytes *code) {
    if (!tensor_calls_suit(worker, choose_arch(worker)))
        return false;
    respell_type_info(worker);
    state_alignments(worker);
    cycles_cut(worker);
    if (!generate(worker, LLVMAssemblyFile, code) || !cycles_rejoin(worker, code))
        return false;
    *code = tensor_set_ptx_version(worker->arena, *code);
    return true;
}

bool target_emit(Worker *worker, Bytes *code) {
    report_step(worker, "compiling %s", worker->name);
    if (worker->job.emit == EMIT_BC) {
        *code = take_buffer(worker, LLVMWriteBitcodeToMemoryBuffer(worker->module));
    } else if (worker->job.emit == EMIT_LL) {
        char *text = LLVMPrintModuleToString(worker->module);
        *code = bytes_of_string(arena_printf(worker->arena, "%s", text));
        LLVMDisposeMessage(text);
    } else if (worker->is_for_gpu) {
        return generate_ptx(worker, code);
    } else {
        return generate(worker, worker->job.emit == EMIT_OBJECT ? LLVMObjectFile : LLVMAssemblyFile,
                        code);
    }
    return true;
}
