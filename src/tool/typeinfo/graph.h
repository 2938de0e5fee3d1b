// What refers to what in a piece of device code. Cubins, CPU images, PTX and bitcode are all
// reduced to this, so that one rule (privacy.h) decides for all of them.
#pragma once

#include "typeinfo/host_types.h"
#include "typeinfo/names.h"

typedef enum {
    NODE_DATA,
    NODE_FUNCTION,
    NODE_KERNEL,
    NODE_EXTERNAL_FUNCTION,
} NodeKind;

// Why a type keeps its device copy.
typedef enum {
    PRIVACY_NONE,
    PRIVACY_NO_HOST_COPY,
    PRIVACY_FIXED,               // some use of its address cannot be changed
    PRIVACY_DISPATCH,            // device code might call a host procedure through it
    PRIVACY_FINALISER,           // the Fortran runtime might
    PRIVACY_NO_DEVICE_PROCEDURE, // a translated call might find nothing to translate to
    PRIVACY_RELATED,             // it is tied to a type that has no host copy
} PrivacyCause;

typedef struct Node Node;
typedef VEC(Node *) Nodes;

typedef struct {
    PrivacyCause cause;
    const char *detail; // for PRIVACY_FIXED, the obstacle and the way out
} Privacy;

struct Node {
    // Set by whoever reads the code.
    const char *name;
    NodeKind kind;
    TypeInfoKind type_info;
    uint64_t size;
    Bytes contents; // of type info in a finished image; its pointers mean nothing
    Nodes references, referrers;
    bool calls_indirectly;
    uint64_t bindings_present; // of a binding table: a bit for each entry that names a procedure
    const char *fixed_because; // if some use of this node's address cannot be changed

    // Set by privacy_decide.
    bool is_used;    // type info that something other than type info leads to
    bool is_reached; // from a kernel
    const Node *reached_from;
    bool is_translatable; // a procedure that translators can find
    Privacy privacy;
    const HostObject *host;
};

// Starts as {.arena = arena}.
typedef struct {
    Arena *arena;
    Nodes nodes;
    Map by_name;
} Graph;

// Names need not be unique. graph_find gives the first node of a name.
Node *graph_add(Graph *graph, const char *name, NodeKind kind, uint64_t size);
Node *graph_find(const Graph *graph, const char *name);
void graph_refer(Graph *graph, Node *from, Node *to);
// For data, where the reference's offset in it is known.
void graph_refer_at(Graph *graph, Node *from, uint64_t offset, Node *to);

// For messages: the Fortran names of these descriptors, in order.
const char *graph_type_names(Arena *arena, const Nodes *descriptors);
