// The launcher gives flang edited text in the source's place. flang then names no source in the
// debug information.
#include "worker/core/worker.h"

#include <llvm-c/DebugInfo.h>
#include <string.h>

enum {
    FILE_NAME_OPERAND = 0,
};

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
