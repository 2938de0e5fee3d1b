// Mends the debug information that flang writes.
#include "worker/core/worker.h"

#include <llvm-c/DebugInfo.h>
#include <string.h>

enum {
    FILE_NAME_OPERAND = 0,
};

// The launcher gives flang edited text in the source's place, and flang then names no source.
void debug_info_name_source(Worker *worker, LLVMModuleRef module, const char *source) {
    static const char units_name[] = "llvm.dbg.cu";
    if (LLVMGetNamedMetadataNumOperands(module, units_name) != 1)
        return;
    LLVMValueRef unit;
    LLVMGetNamedMetadataOperands(module, units_name, &unit);
    LLVMMetadataRef file = LLVMDIScopeGetFile(LLVMValueAsMetadata(unit));
    LLVMReplaceMDNodeOperandWith(LLVMMetadataAsValue(worker->context, file), FILE_NAME_OPERAND,
                                 LLVMMDStringInContext2(worker->context, source, strlen(source)));
}

// The helpers that flang writes for a reduction have no entry of their own, but carry their
// kernel's lines. Inlined into any other function, those make the module invalid.
void debug_info_drop_borrowed_lines(LLVMModuleRef module) {
    each_function (function, module)
        if (!LLVMGetSubprogram(function))
            each_instruction (instruction, function)
                LLVMInstructionSetDebugLoc(instruction, NULL);
}
