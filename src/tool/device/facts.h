// What the launcher knows of a unit and its bitcode does not tell. It is stored with the bitcode,
// as JSON in a property of its offload binary.
#pragma once

#include "base/diag.h"
#include "base/text.h"

#define FACTS_PROPERTY "fatweld"

// Defined by each link that makes device images. An object with kernels refers to it, so that a
// link without fatweld, which would leave them out, fails with this name.
#define LINK_GUARD_SYMBOL "target_regions_must_be_linked_with_fatweld_flang"

// With a binding's name after it, stands for the lookup in a type-bound call. Its arguments are the
// dynamic type, the declared type and the binding's number, and it gives the procedure.
#define BINDING_PREFIX "__fatweld_binding_"
// Called with the dynamic type before a SELECT TYPE that has a CLASS IS. It does nothing.
#define SELECTOR_SYMBOL "__fatweld_selector"
// A procedure with a target region is not device code. Other procedures call it by this name.
#define HOST_ONLY_SUFFIX "$host"

enum {
    FACTS_VERSION = 1,
};

// Procedures have their names in HLFIR, where an external one is still _QPname.
typedef struct {
    const char *source;
    bool has_entries;       // kernels or declare-target variables, which need a device image
    bool wants_lines;       // the bitcode always has them, for messages
    bool is_for_debugger;   // -g without optimisation
    Strings abstract_types; // their descriptors
    Strings pointed_at;     // procedures whose address the host takes, other than for a binding
    Strings declared;       // procedures that are declare target
    Strings llvm_options;   // given with -mllvm
    Strings own_options;    // of the device stage
} UnitFacts;

const char *facts_write(Arena *arena, const UnitFacts *facts);
bool facts_read(Arena *arena, const char *text, UnitFacts *facts, Diag *diag);
