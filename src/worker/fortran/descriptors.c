// flang copies descriptors without saying how they are aligned, and a GPU then moves them a byte
// at a time. Each starts with a pointer, so it is aligned as one.
#include "worker/fortran/program.h"

#include <string.h>

// flang sizes the copy of a descriptor with 32 bits, and every other copy with 64.
static bool copies_descriptor(LLVMValueRef instruction) {
    return LLVMIsAMemCpyInst(instruction) &&
           LLVMGetIntTypeWidth(LLVMTypeOf(LLVMGetOperand(instruction, 2))) == 32;
}

void descriptors_align(Worker *worker, LLVMValueRef function) {
    LLVMAttributeRef aligned = LLVMCreateEnumAttribute(
        worker->context, LLVMGetEnumAttributeKindForName("align", strlen("align")), POINTER_SIZE);
    each_instruction (instruction, function)
        if (copies_descriptor(instruction)) {
            LLVMAddCallSiteAttribute(instruction, 1, aligned);
            LLVMAddCallSiteAttribute(instruction, 2, aligned);
        }
}
