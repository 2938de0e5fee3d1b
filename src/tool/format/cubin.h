// A cubin: an ELF file of native GPU code. It keeps each use of a global's address as a
// relocation, which the driver applies when it loads the code.
#pragma once

#include "base/text.h"
#include "format/elf.h"

// Which bits of a relocation's place receive the address.
typedef enum {
    CUBIN_FIELD_UNKNOWN,
    CUBIN_FIELD_WORD,
    CUBIN_FIELD_LOW_HALF,
    CUBIN_FIELD_HIGH_HALF,
    // In the second copy of the code that sm_100 and later carry, whose encoding is not public.
    CUBIN_FIELD_IN_SECOND_COPY,
} CubinField;

typedef struct {
    const ElfSymbol *symbol;
    int64_t addend;
    const ElfSection *section; // the place, as a section and an offset in it
    uint64_t offset;
    CubinField field;
    uint64_t field_offset; // these three count from the start of the file
    uint64_t record_offset;
    uint64_t table_header_offset;
} CubinRelocation;

typedef struct {
    ElfFile elf;
    ElfSymbols symbols;
    VEC(CubinRelocation) relocations; // of both copies, without debug information
} Cubin;

bool cubin_has_magic(Bytes bytes);
// False for a relocatable one, which needs a device link first.
bool cubin_is_loadable(Bytes bytes);
bool cubin_read(Arena *arena, Bytes bytes, Cubin *cubin, Diag *diag);

// What a cubin was made from. Each field is 0 where the cubin does not say.
typedef struct {
    unsigned source_sm;     // the N of the compute_N PTX that it was made from
    unsigned toolkit_major; // of the ptxas that made it; older drivers cannot load it
} CubinOrigin;

CubinOrigin cubin_origin(Bytes bytes);

// The options that ptxas recorded in the cubin, without the GPU and the file names. False if there
// is no record: before CUDA 13, only cubins from sm_100 on had one.
bool cubin_recorded_options(Arena *arena, const Cubin *cubin, Strings *options);

// What a launch of a kernel depends on.
typedef struct {
    const char *name;
    uint32_t registers;
    uint32_t stack; // in bytes for each thread
    uint64_t shared_memory;
    Bytes block_limit, block_shape; // each is empty, or three numbers
} CubinKernel;

typedef VEC(CubinKernel) CubinKernels;

// In the order of their names.
CubinKernels cubin_kernels(Arena *arena, const Cubin *cubin);

// The most stack that a kernel can take if it enters no function twice. Where there is recursion,
// the cubin's own records leave out frames.
uint32_t cubin_stack_frames(Bytes bytes);

bool cubin_is_kernel(const ElfSymbol *symbol);
bool cubin_is_variable(const ElfSymbol *symbol);
bool cubin_is_managed(const ElfSymbol *symbol);

// Whether the code section calls through a register, other than to the driver's own services.
bool cubin_calls_indirectly(const Cubin *cubin, const ElfSection *code);
