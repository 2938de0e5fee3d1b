// Reads each unit, notes its tag on its functions, and links the units into one module.
#include "format/bitcode.h"
#include "worker/cuda/tensor_memory.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/IRReader.h>
#include <string.h>

#define NVPTX_TRIPLE "nvptx64-nvidia-cuda"
#define TAG_ATTRIBUTE "fatweld-unit"

static const char *first_line(Worker *worker, char *message) {
    const char *line = arena_strndup(worker->arena, message, strcspn(message, "\n"));
    LLVMDisposeMessage(message);
    return line;
}

bool verify_module(Worker *worker, LLVMModuleRef module) {
    char *message = NULL;
    bool is_broken = LLVMVerifyModule(module, LLVMReturnStatusAction, &message);
    const char *line = first_line(worker, message);
    return !is_broken || fail(worker->diag, "not valid LLVM IR: %s", line);
}

bool parse_module(Worker *worker, Bytes code, LLVMModuleRef *module) {
    LLVMMemoryBufferRef buffer =
        LLVMCreateMemoryBufferWithMemoryRangeCopy((const char *)code.data, code.size, "input");
    char *message = NULL;
    bool failed = LLVMParseIRInContext2(worker->context, buffer, module, &message);
    LLVMDisposeMemoryBuffer(buffer);
    if (!failed)
        return true;
    const char *line = text_replace(worker->arena, first_line(worker, message), " error:", "");
    const char *cause = line + (text_starts_with(line, "input:") ? strlen("input:") : 0);
    if (bitcode_has_magic(code))
        return fail(worker->diag,
                    "LLVM %u cannot read this bitcode:%s; it is damaged or from a newer LLVM",
                    ir_llvm_major(), cause);
    return fail(worker->diag, "not bitcode, PTX or valid IR text: line %s", cause);
}

static bool check_target(Worker *worker, LLVMModuleRef module) {
    if (!*LLVMGetTarget(module))
        LLVMSetTarget(module, NVPTX_TRIPLE);
    worker->is_for_gpu = text_starts_with(LLVMGetTarget(module), "nvptx64");
    return worker->is_for_gpu ||
           fail(worker->diag, "it is code for %s, not for " NVPTX_TRIPLE "; give the device half",
                LLVMGetTarget(module));
}

static void tag_functions(Worker *worker, LLVMModuleRef module) {
    Strings symbols = {0};
    bool has_slots = false;
    each_function (function, module)
        if (!ir_is_llvm_own(function))
            vec_push(worker->arena, &symbols, ir_name(function));
    each_global (global, module) {
        has_slots |= slot_target(worker->arena, ir_name(global)) != NULL;
        if (LLVMGetLinkage(global) != LLVMPrivateLinkage && !ir_is_llvm_own(global))
            vec_push(worker->arena, &symbols, ir_name(global));
    }
    worker->has_unslotted_unit |= !has_slots;

    const char *tag = unit_tag(worker->arena, &symbols, worker->job.output_name);
    if (!worker->first_unit_tag)
        worker->first_unit_tag = tag;
    LLVMAttributeRef attribute = LLVMCreateStringAttribute(
        worker->context, TAG_ATTRIBUTE, strlen(TAG_ATTRIBUTE), tag, (unsigned)strlen(tag));
    each_function (function, module)
        if (!LLVMIsDeclaration(function))
            LLVMAddAttributeAtIndex(function, (LLVMAttributeIndex)LLVMAttributeFunctionIndex,
                                    attribute);
}

const char *function_unit_tag(Worker *worker, LLVMValueRef function) {
    const char *tag = ir_string_attribute(worker->arena, function, TAG_ATTRIBUTE);
    // The optimiser may have made the function.
    return *tag ? tag : worker->first_unit_tag;
}

void forget_unit_tags(Worker *worker) {
    each_function (function, worker->module)
        LLVMRemoveStringAttributeAtIndex(function, (LLVMAttributeIndex)LLVMAttributeFunctionIndex,
                                         TAG_ATTRIBUTE, strlen(TAG_ATTRIBUTE));
}

// clang renames a static variable once it sees host code use it, and leaves the kernels that it
// has already compiled with the old name, undefined.
static void rejoin_statics(Worker *worker, LLVMModuleRef module) {
    each_global (global, module) {
        const char *name = ir_name(global), *suffix = strstr(name, "__static__");
        LLVMValueRef old =
            suffix ? LLVMGetNamedGlobal(module,
                                        arena_strndup(worker->arena, name, (size_t)(suffix - name)))
                   : NULL;
        if (old && LLVMIsDeclaration(old) && LLVMTypeOf(old) == LLVMTypeOf(global)) {
            LLVMReplaceAllUsesWith(old, global);
            LLVMDeleteGlobal(old);
        }
    }
}

// clang lists here what host code uses and another unit defines. That ties the units together
// for no reason, as a link keeps all kernels and all variables that the host can reach.
static void forget_host_uses(LLVMModuleRef module) {
    LLVMValueRef list = LLVMGetNamedGlobal(module, HOST_USES_LIST);
    if (list && !LLVMIsDeclaration(list))
        LLVMSetInitializer(list, LLVMConstNull(LLVMGlobalGetValueType(list)));
}

bool load_unit(Worker *worker, const DeviceUnit *unit, LLVMModuleRef *module) {
    report_step(worker, "reading %s", unit->name);
    if (!parse_module(worker, unit->code, module) || !check_target(worker, *module) ||
        !tensor_calls_lower(worker, *module) || !verify_module(worker, *module))
        return false;
    rejoin_statics(worker, *module);
    if ((worker->job.is_whole_program && !worker->job.is_openmp) ||
        worker->job.task == TASK_SYMBOLS)
        forget_host_uses(*module);
    return true;
}

static bool add_unit(Worker *worker, const DeviceUnit *unit) {
    LLVMModuleRef module;
    if (!load_unit(worker, unit, &module))
        return false;
    tag_functions(worker, module);
    if (!worker->module) {
        worker->module = module;
        return true;
    }
    return link_module(worker, module);
}

// The library's functions become linkonce_odr. The linker then takes only those that are used, and
// any other definition wins. Their target attributes are dropped, so
// that they suit whichever GPU the unit is for.
static bool load_library(Worker *worker, const DeviceUnit *file) {
    report_step(worker, "reading %s", file->name);
    LLVMModuleRef library;
    if (!parse_module(worker, file->code, &library))
        return fail_in(worker->diag, file->name);
    each_function (function, library) {
        if (!LLVMIsDeclaration(function) && !ir_is_local(function))
            LLVMSetLinkage(function, LLVMLinkOnceODRLinkage);
        ir_set_string_attribute(function, "target-cpu", NULL);
        ir_set_string_attribute(function, "target-features", NULL);
    }
    return link_module(worker, library);
}

bool load_units(Worker *worker) {
    vec_each (unit, &worker->job.units)
        if (!add_unit(worker, unit))
            return fail_in(worker->diag, unit->name);
    vec_each (library, &worker->job.libraries)
        if (!load_library(worker, library))
            return false;
    return true;
}
