// tcgen05.alloc and tcgen05.dealloc, with the "exclusive" argument that LLVM 22 does not know.
#pragma once

#include "worker/core/worker.h"

enum {
    TENSOR_COLUMN_STEP = 32,
};

typedef enum {
    TENSOR_ALLOC,
    TENSOR_DEALLOC,
    TENSOR_RELINQUISH,
} TensorOperation;

typedef struct {
    TensorOperation operation;
    bool is_exclusive;
    unsigned columns; // 0 unless it is a constant that some GPU allows
    char cta_group;   // '1' or '2'
} TensorCall;

// False for any other instruction. Knows both forms of the intrinsics, and our own lowering.
bool tensor_call_read(LLVMValueRef instruction, TensorCall *call);

// Checks each call by itself, and rewrites it into something that LLVM 22 can compile.
// It runs before the verifier, which would refuse the new forms.
bool tensor_calls_lower(Worker *worker, LLVMModuleRef module);

// Checks, across the linked module, which allocations may be live together.
bool tensor_lifetimes_check(Worker *worker);

// Checks that the GPU has the tensor memory which the calls that are left ask for.
bool tensor_calls_suit(Worker *worker, Arch arch);

// Raises the PTX version if the text needs that.
Bytes tensor_set_ptx_version(Arena *arena, Bytes ptx);
