// What the launcher knows of a unit and its bitcode does not tell. It is stored with the bitcode,
// as JSON in a property of its offload binary.
#pragma once

#include "base/bytes.h"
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

// Stands for a scalar in a region: ADDRESS = FUNCTION(COPY, OFFSET), where the function is named
// for the variable's storage. In a region, flang would turn its address into the copy's.
#define COPY_OR_VARIABLE_PREFIX "__fatweld_copy_or_"

enum {
    FACTS_VERSION = 1,
};

// A variable with static storage, or a member of a block as one procedure declares it.
typedef struct {
    const char *symbol;
    const char *type;      // the descriptor of its elements, if they have parts; else ""
    uint64_t offset, size; // of a member; the size is 0 if it is not known
    unsigned flags;        // see abi/variables.h
} VariableFact;

typedef VEC(VariableFact) VariableFacts;

// Procedures have their names in HLFIR, where an external one is still _QPname.
typedef struct {
    const char *source;
    bool has_entries;     // kernels or declare-target variables, which need a device image
    bool wants_lines;     // the bitcode always has them, for messages
    bool is_for_debugger; // -g without optimisation
    bool is_optimised;
    Strings abstract_types; // their descriptors
    Strings pointed_at;     // procedures whose address the host takes, other than for a binding
    Strings declared;       // procedures that are declare target
    Strings llvm_options;   // given with -mllvm
    Strings own_options;    // of the device stage
    VariableFacts variables;
} UnitFacts;

// Tells one unit's bitcode from any other: see abi/kept_code.h.
const char *unit_digest(Arena *arena, Bytes bitcode);

const char *facts_write(Arena *arena, const UnitFacts *facts);
bool facts_read(Arena *arena, const char *text, UnitFacts *facts, Diag *diag);
