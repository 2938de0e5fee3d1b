// A cubin that is loaded on one device.
#pragma once

#include "instruction.h"

enum {
    BANK_COUNT = 8,
    PARAMETER_BANK = 0, // the driver's constants, then the kernel's parameters
    VARIABLE_BANK = 3,  // __constant__ variables
    PARAMETERS_START = 0x210,
    RESERVED_SHARED_SIZE = 1024, // before the kernel's own shared memory
    DEFAULT_SHARED_LIMIT = 48 << 10,
};

typedef struct Module Module;

typedef struct {
    uint64_t address, size;
    uint8_t *bytes;
} Span;

typedef struct {
    uint32_t offset, size;
} Parameter;

typedef struct {
    Module *module;
    const char *name;
    uint64_t entry;
    Span banks[BANK_COUNT];
    VEC(Parameter) parameters;
    uint32_t parameters_size, registers, max_threads;
    uint32_t stack_size;  // as much as the cubin can state
    uint32_t shared_size; // with the reserved part, but not what a launch adds
    uint32_t shared_limit;
} Kernel;

typedef struct {
    const char *name;
    uint64_t address, size;
    bool is_function, is_variable;
} Symbol;

struct Module {
    Arena arena;
    Device *device;
    Span code;
    Instruction **instructions; // null until a kernel runs
    VEC(Symbol) symbols;
    VEC(Kernel) kernels;
    bool uses_heap;
};

// The image is a cubin, a fatbin or PTX.
Status module_load(Device *device, const void *image, Module **result);
void module_unload(Module *module);

Kernel *module_kernel(const Module *module, const char *name);
const Symbol *module_variable(const Module *module, const char *name);
// The innermost function at that address, or null.
const Symbol *module_function_at(const Module *module, uint64_t address);

// A copy of the sm_90 cubin that a driver would take from the image, or make from its PTX.
Status image_to_cubin(Arena *arena, const void *image, Span *cubin);
