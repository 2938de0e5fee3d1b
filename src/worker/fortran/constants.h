// Changes which globals a constant names, however deeply.
#pragma once

#include "worker/core/worker.h"

typedef struct {
    Worker *worker;
    // Gives what is to stand for a global: the global itself, a constant, or what it has built.
    LLVMValueRef (*replace)(void *context, LLVMValueRef global, LLVMValueRef function);
    void *context;
} Replacer;

// Each constant that changes is rebuilt from instructions at the start of the function, where it
// dominates every use. The users keep their metadata. False for a kind of constant that cannot be.
bool constants_replace_in_function(const Replacer *replacer, LLVMValueRef function);

// The replacements must be constants. `function` is null for them.
void constants_replace_in_initialiser(const Replacer *replacer, LLVMValueRef variable);
