// Offsets in the type info of flang 19 to 23. Each array or string in it is an embedded C
// descriptor.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    C_DESCRIPTOR_LENGTH = 8, // of a string, or of an array's elements
    C_DESCRIPTOR_VERSION_FIELD = 16,
    C_DESCRIPTOR_EXTENT = 32,
    C_DESCRIPTOR_VERSION = 20240719,
    C_DESCRIPTOR_VERSION_OF_FLANG_19 = 20180515,

    DESCRIPTOR_BINDINGS = 0,
    DESCRIPTOR_NAME = 64,
    DESCRIPTOR_TYPE_SIZE = 88,
    DESCRIPTOR_TEMPLATE = 96, // of a type with kind parameters
    DESCRIPTOR_KINDS = 136,
    DESCRIPTOR_LENGTHS = 184,
    DESCRIPTOR_COMPONENTS = 232,
    DESCRIPTOR_PROCEDURE_POINTERS = 296,
    DESCRIPTOR_SPECIAL_BINDINGS = 360,
    DESCRIPTOR_HAS_PARENT = 428,
    DESCRIPTOR_SIZE = 440,

    COMPONENT_NAME = 0,
    COMPONENT_ATTRIBUTES = 24, // a byte each for genre, category, kind and rank
    COMPONENT_OFFSET = 32,
    COMPONENT_TYPE = 56,
    COMPONENT_BOUNDS = 160,
    COMPONENT_SIZE = 256,

    BINDING_NAME = 8, // after the procedure's address

    SPECIAL_BINDING_NUMBER = 2, // a byte: from 1 if it is type-bound. The first byte tells its kind
    SPECIAL_BINDING_SIZE = 16,
    SPECIAL_LAST_ASSIGNMENT = 2, // of those kinds
};

static inline bool c_descriptor_has_known_version(uint32_t version) {
    return version == C_DESCRIPTOR_VERSION || version == C_DESCRIPTOR_VERSION_OF_FLANG_19;
}
