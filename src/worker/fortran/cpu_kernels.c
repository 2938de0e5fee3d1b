// From LLVM 23 on, the CPU device hands a kernel one pointer, to the addresses of its
// arguments. flang still gives the kernel a parameter for each, so every kernel gets an entry that
// unpacks them.
#include "worker/fortran/program.h"

static void add_entry(Worker *worker, LLVMValueRef kernel) {
    LLVMBuilderRef builder = worker->builder;
    LLVMTypeRef pointer = ir_pointer_type(worker->context);
    const char *name = ir_copy_name(worker->arena, kernel);
    ir_rename(kernel, arena_printf(worker->arena, "unpacked.%s", name));
    LLVMValueRef entry = LLVMAddFunction(
        worker->module, name,
        LLVMFunctionType(LLVMVoidTypeInContext(worker->context), &pointer, 1, false));
    ir_start_function(builder, entry);
    LLVMSetLinkage(entry, LLVMGetLinkage(kernel));
    LLVMSetVisibility(entry, LLVMGetVisibility(kernel));
    LLVMSetLinkage(kernel, LLVMInternalLinkage);
    Values arguments = {0};
    for (unsigned i = 0; i < LLVMCountParams(kernel); i++) {
        LLVMValueRef address = LLVMBuildLoad2(
            builder, pointer,
            ir_offset(builder, LLVMGetParam(entry, 0), (uint64_t)i * POINTER_SIZE), "");
        vec_push(worker->arena, &arguments,
                 LLVMBuildLoad2(builder, LLVMTypeOf(LLVMGetParam(kernel, i)), address, ""));
    }
    LLVMBuildCall2(builder, LLVMGlobalGetValueType(kernel), kernel, arguments.items,
                   (unsigned)arguments.count, "");
    LLVMBuildRetVoid(builder);
}

void cpu_kernels_unpack_arguments(Worker *worker) {
    Values kernels = {0};
    each_function (function, worker->module)
        if (ir_is_kernel(function) && !ir_is_local(function) &&
            *ir_string_attribute(worker->arena, function, FROM_LAUNCHER_ATTRIBUTE))
            vec_push(worker->arena, &kernels, function);
    vec_each (kernel, &kernels)
        add_entry(worker, *kernel);
}
