// Module variables, COMMON and saved variables that kernels reach with no directive.
//
// An image has no copy of such a variable. Its code loads the address from a table, and each launch
// first gives the variables that its kernel reaches the host's values, and afterwards brings back
// what the kernel may have written. The work is done in four places:
//
//   tool/compile/variables.c      notes each variable, and gives a saved one a symbol on the host
//   worker/fortran/variables.c    hides their initial values from the optimiser
//   worker/fortran/variable_*.c   find which each kernel reaches and writes, and make the table
//   runtime/kernels/variables.c   runs round each launch
#pragma once

#include "abi/table_format.h"

#define VARIABLE_TABLE_SYMBOL "__fatweld_variables"

enum {
    VARIABLE_IS_DESCRIPTOR = 1, // of an allocatable or a pointer
    VARIABLE_HAS_PARTS = 2,     // its type has allocatable or pointer components
    VARIABLE_IS_TARGET = 4,     // pointers may lead to it
    VARIABLE_IS_COMPOUND = 8,   // it is no array, so a kernel cannot do with a part of it
    VARIABLE_IS_DECLARED = 16,  // declare target: a shared library's image has it
    VARIABLE_IS_LINK = 32,      // declare target link
    VARIABLE_IS_THREADPRIVATE = 64,
};

// The members of a COMMON block are listed one by one, in order, since a program maps them so.
typedef struct {
    const char *name; // for messages
    char *storage;    // the variable or its block. Null if the host does not export it
    const void *type; // of its elements, with VARIABLE_HAS_PARTS
    uint64_t storage_size, offset, size, flags;
} LinkedVariable;

typedef struct {
    uint32_t variable, is_written;
} VariableUse;

typedef struct {
    const void *kernel; // as a launch names it
    TABLE_ARRAY(VariableUse) uses;
    uint64_t may_allocate; // or deallocate, a variable that it writes. It can then run an Errand
    uint64_t starts_threads;
} KernelVariables;

typedef struct {
    TABLE_ARRAY(LinkedVariable) variables;
    TABLE_ARRAY(KernelVariables) kernels; // those that reach any
} LinkedVariables;

// No driver call can read what a kernel has allocated. So the host launches that kernel again, and
// it then only copies one block and frees it.
typedef struct {
    char *to, *from; // `from` is null at an ordinary launch
    uint64_t size, is_taken;
} Errand;

// A word of the image's data that leads into a variable, such as a component's default target.
typedef struct {
    void **word;
    uint64_t variable, offset;
} VariablePlace;

// In device memory.
typedef struct {
    Errand errand;
    const uint64_t *lent; // in order: data that the host has sent, which `free` must pass over
    uint64_t lent_count;
    const VariablePlace *places;
    uint64_t place_count;
    char *addresses[];
} VariableTable;
