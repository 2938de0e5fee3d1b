// The constructor table: what fatweld writes into a program, and what the runtime reads there.
// Programs that were linked keep this layout, so any change needs a new TABLE_VERSION.
#pragma once

#include "abi/fatbin_wrapper.h"
#include "abi/map_labels.h"

#include <stddef.h>

#define TABLE_SYMBOL "fatweld_rt_table"
#define TABLE_EVENT_SYMBOL "fatweld_rt_on_event"
#define TABLE_NOTE_SECTION ".note.fatweld"
#define TABLE_NOTE_NAME "fatweld"

enum {
    TABLE_VERSION = 3,
    TABLE_NOTE_TYPE = 1,
};

// An ELF note, by which tools and other modules find the table. All of it is the note's name:
// eu-elflint faults a note from an owner that it does not know, unless it has no descriptor.
typedef struct __attribute__((packed, aligned(4))) {
    char owner[sizeof TABLE_NOTE_NAME];
    uint32_t version;
    int32_t table_distance; // from this field
    // The address of table_distance, written once it is known, because ELF editors move notes. If
    // it is 0, the note is taken to be where it was linked.
    uint64_t origin;
    uint32_t terminator;
} TableNote;

#define TABLE_ARRAY(Type)                                                                          \
    struct {                                                                                       \
        const Type *items;                                                                         \
        uint64_t count;                                                                            \
    }

// Something on the host whose address device code needs, or whose bytes it may read.
typedef struct {
    const char *name;
    const char *address; // the copy that the dynamic linker chose; null if there is none
    uint64_t size;
} TableObject;

typedef enum {
    // These write the object's address plus value.
    TABLE_WRITE_ADDRESS,
    TABLE_WRITE_LOW_HALF,
    TABLE_WRITE_HIGH_HALF,
    TABLE_SET_BYTE, // to value
    TABLE_CLEAR_WORD,
    TABLE_REMOVE_RELOCATION, // from the table whose section header is at offset value
    TABLE_WRITE_TEXT,        // the address in hex, padded with spaces to value characters
} TableEditKind;

enum {
    TABLE_TEXT_WIDTH = 18, // 0x and 16 digits
};

typedef struct {
    uint32_t kind;
    uint32_t object; // the edit is skipped if this object has no address
    uint64_t offset, value;
} TableEdit;

// A finished device image to patch. Its edits are in falling order of offset,
// so removing a relocation moves none that is still to come.
typedef struct {
    const char *name;
    uint8_t *start;
    uint64_t size;
    TABLE_ARRAY(TableEdit) edits;
} TableImage;

typedef struct {
    const char *name;
    uint64_t object;
} TableSlot;

// The host copy of a slot or a pin in an OpenMP image, which an offload entry ties to it.
// It holds the host's address of the descriptor or the procedure.
typedef const void *TableCell;

typedef struct {
    const char *name;
    uint64_t size;
} TableVariable;

// A record of section llvm_offload_entries: a kernel or a variable.
typedef struct {
    uint64_t reserved;
    uint16_t version, offload_kind;
    uint32_t flags;
    char *address, *name;
    uint64_t size; // 0 for a kernel
    uint64_t data;
    void *auxiliary;
} OffloadEntry;

enum {
    OFFLOAD_ENTRY_VERSION = 1,
    OFFLOAD_ENTRY_OPENMP = 1,
    OFFLOAD_ENTRY_CUDA = 2,
    OFFLOAD_ENTRY_INDIRECT = 0x8, // OpenMP: the device global holds a procedure's address
};

// A fatbin that fatweld built, and registers; or another owner's, which it has edited.
typedef struct {
    const void *owners_container; // null if it is ours
    const FatbinWrapper *wrapper; // null if the owner's container was edited where it lies
    const OffloadEntry *entries, *entries_end;
    TABLE_ARRAY(TableSlot) slots;
    TABLE_ARRAY(TableVariable) managed;
} TableModule;

// Which of our modules has the kernel or variable that an offload entry names. Sorted by name.
typedef struct {
    const char *name;
    uint64_t module;
} TableOwner;

// The cudart functions that the runtime calls. Each is null if the program lacks it.
#define TABLE_CUDART_FUNCTIONS(X)                                                                  \
    X(__cudaRegisterFatBinary)                                                                     \
    X(__cudaRegisterFatBinaryEnd)                                                                  \
    X(__cudaUnregisterFatBinary)                                                                   \
    X(__cudaRegisterFunction)                                                                      \
    X(__cudaRegisterVar)                                                                           \
    X(__cudaRegisterManagedVar)                                                                    \
    X(__cudaInitModule)                                                                            \
    X(cudaHostRegister)                                                                            \
    X(cudaHostUnregister)                                                                          \
    X(cudaGetDevice)                                                                               \
    X(cudaDeviceGetAttribute)                                                                      \
    X(cudaThreadExchangeStreamCaptureMode)                                                         \
    X(cudaStreamCreateWithFlags)                                                                   \
    X(cudaMemcpyAsync)                                                                             \
    X(cudaStreamSynchronize)                                                                       \
    X(cudaStreamDestroy)                                                                           \
    X(cudaGetLastError)

#define TABLE_OPENMP_FUNCTIONS(X)                                                                  \
    X(omp_get_num_devices)                                                                         \
    X(omp_get_initial_device)                                                                      \
    X(omp_get_default_device)                                                                      \
    X(omp_get_mapped_ptr)                                                                          \
    X(omp_target_alloc)                                                                            \
    X(omp_target_free)                                                                             \
    X(omp_target_memcpy)

// The launch calls that the runtime can intercept, each with the shape of its parameters.
#define TABLE_LAUNCH_FUNCTIONS(X)                                                                  \
    X(cudaLaunchKernel, GRID)                                                                      \
    X(cudaLaunchKernel_ptsz, GRID)                                                                 \
    X(__cudaLaunchKernel, GRID)                                                                    \
    X(__cudaLaunchKernel_ptsz, GRID)                                                               \
    X(cudaLaunchCooperativeKernel, GRID)                                                           \
    X(cudaLaunchCooperativeKernel_ptsz, GRID)                                                      \
    X(cudaLaunchKernelExC, THREE_POINTERS)                                                         \
    X(cudaLaunchKernelExC_ptsz, THREE_POINTERS)                                                    \
    X(cudaGraphLaunch, TWO_POINTERS)                                                               \
    X(cudaGraphLaunch_ptsz, TWO_POINTERS)

// A reset undoes activation, so the next launch must repeat it.
#define TABLE_INTERCEPTED_FUNCTIONS(X) TABLE_LAUNCH_FUNCTIONS(X) X(cudaDeviceReset)

// The calls of libomptarget that take a list of map entries, with their step and their form.
#define TABLE_MAP_DATA_FUNCTIONS(X)                                                                \
    X(__tgt_target_data_begin_mapper, ENTER, PLAIN)                                                \
    X(__tgt_target_data_begin_nowait_mapper, ENTER, NOWAIT)                                        \
    X(__tgt_target_data_end_mapper, EXIT, PLAIN)                                                   \
    X(__tgt_target_data_end_nowait_mapper, EXIT, NOWAIT)                                           \
    X(__tgt_target_data_update_mapper, UPDATE, PLAIN)                                              \
    X(__tgt_target_data_update_nowait_mapper, UPDATE, NOWAIT)

#define TABLE_MAP_KERNEL_FUNCTIONS(X)                                                              \
    X(__tgt_target_kernel, PLAIN)                                                                  \
    X(__tgt_target_kernel_nowait, NOWAIT)

// The runtime stands in for all of them or for none.
#define TABLE_MAP_FUNCTIONS(X) TABLE_MAP_DATA_FUNCTIONS(X) TABLE_MAP_KERNEL_FUNCTIONS(X)

#define TABLE_FUNCTIONS(X)                                                                         \
    TABLE_CUDART_FUNCTIONS(X)                                                                      \
    TABLE_OPENMP_FUNCTIONS(X)                                                                      \
    TABLE_INTERCEPTED_FUNCTIONS(X)                                                                 \
    TABLE_MAP_FUNCTIONS(X)                                                                         \
    X(_FortranACUFRegisterModule)

#define TABLE_FUNCTION_NAME(name, ...) #name,
#define TABLE_FUNCTION_INDEX(name, ...) TABLE_FUNCTION_##name,

typedef enum {
    TABLE_FUNCTIONS(TABLE_FUNCTION_INDEX) TABLE_FUNCTION_COUNT
} TableFunction;

enum {
    TABLE_GPU_READS_TYPES = 1,  // activation registers the pages of type info
    TABLE_WAITS_FOR_LAUNCH = 2, // every launch call is intercepted
    // Since version 2:
    TABLE_MENDS_MAPS = 4,
    // 8 was used by version 2 alone.
    TABLE_GPU_IS_OPENMPS = 16, // all its GPU code is in OpenMP images
    TABLE_HAS_CPU_IMAGE = 32,
    TABLE_TRANSLATES_CALLS = 64, // version 1 did if it had pins
};

// What one file's runtime tells all of them.
typedef enum {
    TABLE_EVENT_ACTIVATE,
    TABLE_EVENT_FIRST_LAUNCH,
    TABLE_EVENT_DEVICE_RESET,
    TABLE_EVENT_NEW_PROCEDURES, // a file has pins on the CPU device; since version 2
} TableEvent;

// Every version starts with the same three fields, so files of any age can share a process.
// From version 2 on, they also read each other's pins. Up to the shortcuts, all versions are
// the same.
typedef struct {
    uint32_t version, flags;
    int (*on_event)(TableEvent event); // returns 1 if activation failed
    const char *types, *types_end;
    TABLE_ARRAY(TableObject) objects;
    TABLE_ARRAY(TableImage) images;
    TABLE_ARRAY(TableModule) modules;
    TABLE_ARRAY(TableOwner) owners;
    TABLE_ARRAY(TableCell) openmp_slots;
    TABLE_ARRAY(TableCell) openmp_pins;
    // The host copies of the device's pointers to its tables, which it starts with under unified
    // memory. The first is null. The second is an empty table, or null if the images have none.
    TableCell openmp_procedures, openmp_shortcuts;
    const MapType *map_types, *map_types_end; // since version 3
    void (*functions[TABLE_FUNCTION_COUNT])(void);
} Table;
