// Host objects that were built with -flto. They are bitcode, and their device code is a constant
// in it.
#include "format/offload.h"
#include "worker/core/worker.h"

#include <inttypes.h>
#include <llvm-c/BitReader.h>
#include <llvm-c/BitWriter.h>
#include <string.h>
#include <xxhash.h>

enum {
    OFFLOAD_ALIGNMENT = 8,
};

// Function bodies, which are nearly all of it, are not read.
bool host_bitcode_extract(Worker *worker, const DeviceUnit *unit, Buffer *out) {
    LLVMModuleRef module;
    LLVMMemoryBufferRef input = LLVMCreateMemoryBufferWithMemoryRange(
        (const char *)unit->code.data, unit->code.size, "input", false);
    if (LLVMGetBitcodeModuleInContext2(worker->context, input, &module))
        return fail(worker->diag,
                    "LLVM %u cannot read this bitcode: %s; it is damaged or from a newer LLVM",
                    ir_llvm_major(), worker->llvm_error);
    each_global (global, module) {
        const char *section = LLVMGetSection(global);
        LLVMValueRef value = LLVMGetInitializer(global);
        if (!section || !text_equal(section, OFFLOAD_SECTION) || !value ||
            !LLVMIsAConstantDataArray(value) || !LLVMIsConstantString(value))
            continue;
        size_t size;
        const char *bytes = LLVMGetAsString(value, &size);
        buffer_add(out, bytes, size);
        buffer_align(out, OFFLOAD_ALIGNMENT);
    }
    LLVMDisposeModule(module);
    return true;
}

static void write_and_dispose(LLVMModuleRef module, Buffer *out) {
    LLVMMemoryBufferRef bitcode = LLVMWriteBitcodeToMemoryBuffer(module);
    buffer_add(out, LLVMGetBufferStart(bitcode), LLVMGetBufferSize(bitcode));
    LLVMDisposeMemoryBuffer(bitcode);
    LLVMDisposeModule(module);
}

bool host_bitcode_name_source(Worker *worker, const DeviceUnit *unit, Buffer *out) {
    LLVMModuleRef module;
    if (!parse_module(worker, unit->code, &module))
        return false;
    debug_info_name_source(worker, module, unit->name);
    write_and_dispose(module, out);
    return true;
}

bool host_bitcode_stamp(Worker *worker, const DeviceUnit *unit, Buffer *out) {
    LLVMModuleRef module;
    if (!parse_module(worker, unit->code, &module))
        return false;
    const char *stamp = arena_printf(worker->arena,
                                     ".pushsection " BITCODE_STAMP_SECTION
                                     ",\"\",%%progbits\n.quad %#" PRIx64 "\n.popsection",
                                     (uint64_t)XXH3_64bits(unit->code.data, unit->code.size));
    LLVMAppendModuleInlineAsm(module, stamp, strlen(stamp));
    write_and_dispose(module, out);
    return true;
}
