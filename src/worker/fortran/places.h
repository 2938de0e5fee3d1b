// Where device code comes from, in the words of its source, for messages at the link and in a run.
#pragma once

#include "worker/core/worker.h"

// Only Fortran's own procedures have line tables. For other code, all of this is null.
typedef struct {
    const char *procedure; // as a programmer would say it: solver::step
    const char *file;
    unsigned line;
} Place;

// Of an instruction, even one that has been inlined, or of a function. The body of a target region
// or of a parallel one counts as the procedure that it stands in.
Place place_of(Worker *worker, LLVMValueRef value);
const char *procedure_name(Arena *arena, const char *symbol);

// A null-terminated constant, shared by all who ask for the same text. Null gives a null pointer.
LLVMValueRef text_constant(Worker *worker, const char *text);

// Calls the device library at the builder's position, with the file and the line as two more
// arguments.
LLVMValueRef call_with_place(Worker *worker, const char *name, LLVMTypeRef result,
                             const LLVMValueRef *arguments, unsigned count, Place place);
