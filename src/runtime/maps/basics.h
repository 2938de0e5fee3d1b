// What all of this folder uses: ranges, growing lists, and libomptarget itself.
#pragma once

#include "runtime/maps/maps.h"

#include <stdlib.h>
#include <string.h>

// A static program cannot use libomptarget, so it need not have what only this folder calls.
#pragma weak malloc
#pragma weak realloc
#pragma weak strchr
#pragma weak strlen
__asm__(".weak memcmp, memcpy"); // a pragma misses the calls that the compiler makes up

typedef struct {
    char *begin, *end;
} Range;

static inline Range range_at(void *begin, size_t size) {
    return (Range){begin, (char *)begin + size};
}

static inline Range all_memory(void) {
    return (Range){(char *)1, (char *)UINTPTR_MAX};
}

static inline size_t range_size(Range range) {
    return (uintptr_t)range.end - (uintptr_t)range.begin;
}

static inline bool range_is_empty(Range range) {
    return range.begin >= range.end;
}

static inline bool range_equals(Range a, Range b) {
    return a.begin == b.begin && a.end == b.end;
}

static inline bool range_contains(Range outer, Range inner) {
    return outer.begin <= inner.begin && inner.end <= outer.end;
}

static inline Range range_common(Range a, Range b) {
    return (Range){a.begin > b.begin ? a.begin : b.begin, a.end < b.end ? a.end : b.end};
}

static inline Range range_around(Range a, Range b) {
    return (Range){a.begin < b.begin ? a.begin : b.begin, a.end > b.end ? a.end : b.end};
}

// From the lowest byte of an array's elements to the highest. Empty if there are none.
static inline Range descriptor_span(const Descriptor *descriptor) {
    uintptr_t begin = (uintptr_t)descriptor->data, end = begin;
    if (descriptor_count(descriptor) > 0 && descriptor->element_size > 0)
        end += (uintptr_t)descriptor->element_size;
    for (unsigned i = 0; i < descriptor->rank && begin != end; i++) {
        const Dimension *dimension = &descriptor->dimensions[i];
        *(dimension->stride < 0 ? &begin : &end) +=
            (uintptr_t)(dimension->extent - 1) * (uintptr_t)dimension->stride;
    }
    return (Range){(char *)begin, (char *)end};
}

#define LIST(Type)                                                                                 \
    struct {                                                                                       \
        Type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

// Makes room for more items. Pointers to earlier ones do not survive it.
#define list_reserve(list, more)                                                                   \
    ((list)->count + (more) <= (list)->capacity                                                    \
         ? (void)0                                                                                 \
         : (void)((list)->capacity = 2 * (list)->capacity + (more),                                \
                  (list)->items =                                                                  \
                      fatweld_rt_resize((list)->items, (list)->capacity * sizeof *(list)->items)))

#define list_add(list, ...)                                                                        \
    (list_reserve(list, 1), (list)->items[(list)->count] = (__VA_ARGS__), (void)(list)->count++)

#define list_each(item, list) table_each (item, *(list))

static inline uint64_t hash_step(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 29;
}

#define DATA_PARAMETERS                                                                            \
    void *place, int64_t device, int32_t count, char **bases, char **begins, int64_t *sizes,       \
        int64_t *types, const char **names, Mapper **mappers
#define KERNEL_PARAMETERS                                                                          \
    void *place, int64_t device, int32_t teams, int32_t threads, void *kernel,                     \
        KernelArguments *arguments
#define NOWAIT_PARAMETERS , int32_t waits, void *wait_list, int32_t others, void *other_list
#define NOWAIT_ARGUMENTS , waits, wait_list, others, other_list
#define PLAIN_PARAMETERS
#define PLAIN_ARGUMENTS
#define LIST_ARGUMENTS(list)                                                                       \
    (list).count, (list).bases, (list).begins, (list).sizes, (list).types, (list).names,           \
        (list).mappers

#define DATA_TYPE(name, step, form) typedef void name##_type(DATA_PARAMETERS form##_PARAMETERS);
#define KERNEL_TYPE(name, form) typedef int name##_type(KERNEL_PARAMETERS form##_PARAMETERS);
TABLE_MAP_DATA_FUNCTIONS(DATA_TYPE)
TABLE_MAP_KERNEL_FUNCTIONS(KERNEL_TYPE)
typedef void __tgt_push_mapper_component_type(void *handle, void *base, void *begin, int64_t size,
                                              int64_t type, const char *name);
typedef int64_t __tgt_mapper_num_components_type(void *handle);
typedef int omp_target_is_present_type(const void *host, int device);
typedef void ompx_dump_mapping_tables_type(int device);
typedef int omp_get_default_device_type(void);

// The functions that are taken over. fatweld_rt_stand_in_NAME runs in the place of each.
#define TAKEN_FUNCTIONS(X)                                                                         \
    TABLE_MAP_FUNCTIONS(X)                                                                         \
    X(__tgt_push_mapper_component)                                                                 \
    X(__tgt_mapper_num_components)                                                                 \
    X(omp_target_is_present)                                                                       \
    X(omp_get_mapped_ptr)                                                                          \
    X(ompx_dump_mapping_tables)

#define TAKEN_INDEX(name, ...) TAKEN_##name,
#define DECLARE_STAND_IN(name, ...) name##_type fatweld_rt_stand_in_##name;

enum {
    TAKEN_FUNCTIONS(TAKEN_INDEX) TAKEN_COUNT
};

#define REAL(name) ((name##_type *)fatweld_rt_real_functions[TAKEN_##name])

#pragma GCC visibility push(hidden)

TAKEN_FUNCTIONS(DECLARE_STAND_IN)
extern void *fatweld_rt_real_functions[TAKEN_COUNT];

// Like realloc and calloc, but these end the program if there is no memory.
__attribute__((returns_nonnull)) void *fatweld_rt_resize(void *memory, size_t size);
__attribute__((returns_nonnull)) void *fatweld_rt_zeroed(size_t size);

uint64_t fatweld_rt_hash(Range bytes);
// Whether it has allocatable or pointer components, at any depth.
bool fatweld_rt_type_has_parts(const DerivedType *type);

// The pages that were found readable. It starts as zeros, and serves for one construct.
typedef struct {
    uintptr_t pages[32];
} Readable;

// For memory that a pointer leads to, which may be gone.
bool fatweld_rt_is_readable(Readable *known, Range range);

#pragma GCC visibility pop
