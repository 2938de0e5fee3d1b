// The link's part in giving kernels the host's variables (abi/variables.h).
#pragma once

#include "abi/variables.h"
#include "worker/fortran/program.h"

// On a kernel with a parallel region, which optimisation hides. It matters only for threadprivate.
#define STARTS_THREADS_ATTRIBUTE "fatweld-starts-threads"

// Until the table is made, a declaration stands for each.
typedef struct Variable Variable;
struct Variable {
    VariableFact fact; // with its size
    uint64_t storage_size;
    const char *declaration;
    Variable *first, *next; // in its block
    size_t number;          // in the table, counted from 1; or 0
};

// variables.c
Variable *variable_of(const Program *program, LLVMValueRef global); // or null
const char *variable_name(Arena *arena, const char *symbol);

// variable_uses.c
typedef struct {
    Values globals; // in the order that they are met
    Map is_reached;
} Reach;

// The symbol in a call by which a region asks for its copy or the variable (facts.h); else null.
const char *storage_asked_for(LLVMValueRef instruction);
Reach reach_of_kernel(Program *program, Arena *arena, LLVMValueRef kernel);
// Whether code in reach may write where the address leads. With `is_deep`, so may it through the
// pointers that are stored there.
bool reach_may_write(const Reach *reach, LLVMValueRef address, bool is_deep);
