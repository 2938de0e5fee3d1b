// The records that flang's programs keep at run time: the descriptor of an allocatable, a pointer
// or a dummy argument, and the type info that it points at. flang 19 to 23 lay them out alike.
#pragma once

#include "abi/descriptor_layout.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    int64_t lower, extent, stride; // the stride is in bytes
} Dimension;

enum {
    FORTRAN_MAX_RANK = 15,
    FORTRAN_TYPE_INTEGER_1 = 7,
    FORTRAN_TYPE_INTEGER_2 = 8,
    FORTRAN_TYPE_INTEGER_4 = 9,
    FORTRAN_TYPE_INTEGER_8 = 10,
    FORTRAN_TYPE_INTEGER_16 = 11,
    FORTRAN_TYPE_REAL_4 = 27,
    FORTRAN_TYPE_REAL_8 = 28,
    FORTRAN_TYPE_COMPLEX_4 = 34,
    FORTRAN_TYPE_COMPLEX_8 = 35,
    FORTRAN_TYPE_LOGICAL_1 = 39,
    FORTRAN_TYPE_CHARACTER = 40,
    FORTRAN_TYPE_DERIVED = 42,
    FORTRAN_POINTER = 1,
    FORTRAN_ALLOCATABLE = 2,
    FORTRAN_HAS_ADDENDUM = 1,
    FORTRAN_ADDENDUM_SIZE = 16, // after the dimensions; its first word points at the type
};

typedef struct {
    char *data; // null if it is not allocated
    int64_t element_size;
    int32_t version;
    uint8_t rank, type_code, attribute, flags;
    Dimension dimensions[];
} Descriptor;

typedef union {
    Descriptor descriptor;
    char bytes[sizeof(Descriptor) + FORTRAN_MAX_RANK * sizeof(Dimension) + FORTRAN_ADDENDUM_SIZE];
} DescriptorRoom;

typedef struct DerivedType DerivedType;

typedef struct {
    uint64_t genre;
    int64_t value;
} Bound;

enum {
    GENRE_DATA = 1,
    GENRE_POINTER = 2,
    GENRE_ALLOCATABLE = 3,

    SPECIAL_WRITE_FORMATTED = 5,
    SPECIAL_WRITE_UNFORMATTED = 6,
};

// Each pointer here starts an embedded descriptor, whose other fields are padded over.
typedef struct {
    char name[COMPONENT_ATTRIBUTES];
    uint8_t genre, category, kind, rank;
    size_t offset;
    Bound length;
    const DerivedType *type; // as declared; null for an intrinsic type and for class(*)
    char before_bounds[COMPONENT_BOUNDS - COMPONENT_TYPE - sizeof(void *)];
    const Bound *bounds; // the lower and the upper of each dimension
    char rest[COMPONENT_SIZE - COMPONENT_BOUNDS - sizeof(void *)];
} Component;

struct DerivedType {
    const void *bindings; // null if it has none
    char before_size[DESCRIPTOR_TYPE_SIZE - sizeof(void *)];
    size_t size;
    char before_components[DESCRIPTOR_COMPONENTS - DESCRIPTOR_TYPE_SIZE - sizeof(size_t)];
    const Component *components; // the parent comes first
    char before_count[C_DESCRIPTOR_EXTENT - sizeof(void *)];
    size_t component_count;
    char before_specials[DESCRIPTOR_HAS_PARENT - DESCRIPTOR_COMPONENTS - C_DESCRIPTOR_EXTENT - 12];
    uint32_t specials; // a bit for each kind of special procedure that it has
    bool has_parent;
    bool needs_no_initialisation, needs_no_destruction, needs_no_finalisation;
    bool has_no_defined_assignment;
};

_Static_assert(offsetof(Component, offset) == COMPONENT_OFFSET, "");
_Static_assert(offsetof(Component, type) == COMPONENT_TYPE, "");
_Static_assert(offsetof(DerivedType, has_parent) == DESCRIPTOR_HAS_PARENT, "");

#define each_component(component, type)                                                            \
    for (const Component *component = (type)->components;                                          \
         component && component < (type)->components + (type)->component_count; component++)

static inline const DerivedType *type_parent(const DerivedType *type) {
    return type->has_parent ? type->components->type : NULL;
}

// Whether the type has a parent or bindings, and so is likely to be used through CLASS.
static inline bool type_is_class(const DerivedType *type) {
    return type && (type->has_parent || type->bindings);
}

static inline int64_t component_count(const Component *component) {
    int64_t count = 1;
    for (size_t i = 0; i < component->rank; i++) {
        int64_t extent = component->bounds[2 * i + 1].value - component->bounds[2 * i].value + 1;
        count *= extent > 0 ? extent : 0;
    }
    return count;
}

// A derived type and class(*) have no kind, and their descriptors have an addendum.
static inline size_t component_descriptor_size(const Component *component) {
    return sizeof(Descriptor) + component->rank * sizeof(Dimension) +
           (component->kind ? 0 : FORTRAN_ADDENDUM_SIZE);
}

static inline size_t descriptor_size(const Descriptor *descriptor) {
    return sizeof *descriptor + descriptor->rank * sizeof(Dimension) +
           (descriptor->flags & FORTRAN_HAS_ADDENDUM ? FORTRAN_ADDENDUM_SIZE : 0);
}

// Whether a descriptor starts here and ends within `room` bytes. It reads no further.
static inline bool is_descriptor(const void *place, size_t room) {
    const Descriptor *descriptor = place;
    return room >= sizeof *descriptor && (uintptr_t)place % sizeof(void *) == 0 &&
           c_descriptor_has_known_version((uint32_t)descriptor->version) &&
           descriptor->rank <= FORTRAN_MAX_RANK && descriptor_size(descriptor) <= room;
}

// The dynamic type, or null if that is an intrinsic one.
static inline const DerivedType *descriptor_type(const Descriptor *descriptor) {
    if (descriptor->type_code != FORTRAN_TYPE_DERIVED ||
        !(descriptor->flags & FORTRAN_HAS_ADDENDUM))
        return NULL;
    const void *addendum = &descriptor->dimensions[descriptor->rank];
    return *(const DerivedType *const *)addendum;
}

// The number of elements. 0 if it is not allocated, or is of assumed size.
static inline int64_t descriptor_count(const Descriptor *descriptor) {
    int64_t count = descriptor->data != NULL;
    for (unsigned i = 0; i < descriptor->rank; i++)
        count *= descriptor->dimensions[i].extent > 0 ? descriptor->dimensions[i].extent : 0;
    return count;
}

static inline bool descriptor_is_contiguous(const Descriptor *descriptor) {
    int64_t stride = descriptor->element_size;
    for (unsigned i = 0; i < descriptor->rank; i++) {
        const Dimension *dimension = &descriptor->dimensions[i];
        if (dimension->extent > 1 && dimension->stride != stride)
            return false;
        stride *= dimension->extent;
    }
    return true;
}
