// The launcher may give flang a temporary file in the source's place. flang then names that file in
// the debug information.
#include "worker/core/worker.h"

#include <llvm-c/DebugInfo.h>
#include <string.h>

enum {
    FILE_NAME_OPERAND = 0,
};

void debug_info_restore_source(Worker *worker) {
    static const char units_name[] = "llvm.dbg.cu";
    const char *source = worker->job.replaced_source;
    if (!source || LLVMGetNamedMetadataNumOperands(worker->module, units_name) != 1)
        return;
    LLVMValueRef unit;
    LLVMGetNamedMetadataOperands(worker->module, units_name, &unit);
    LLVMMetadataRef file = LLVMDIScopeGetFile(LLVMValueAsMetadata(unit));
    LLVMReplaceMDNodeOperandWith(LLVMMetadataAsValue(worker->context, file), FILE_NAME_OPERAND,
                                 LLVMMDStringInContext2(worker->context, source, strlen(source)));
}
