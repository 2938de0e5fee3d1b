// Decides which types device code takes from the host, and which stay private to the device.
#pragma once

#include "base/diag.h"
#include "typeinfo/graph.h"

typedef enum {
    SHARE_AUTO,
    SHARE_ALL, // even where the device may call through the type
    SHARE_NONE,
} ShareMode;

bool share_mode_parse(const char *text, ShareMode *mode);

typedef struct {
    ShareMode mode;
    const HostTypes *host; // null: assume that the host has every type
    // Patching also changes the addresses inside the device's own type info. Slots cannot.
    bool keeps_initialisers;
    bool ignores_translators; // nothing will fill their table, so they change no callee
} ShareRules;

typedef struct {
    Nodes shared;           // descriptors
    const Node *dispatcher; // a function that a kernel reaches and that may call through a type
    const Node *finaliser_caller; // one in the Fortran runtime, which calls only special bindings
    bool translates_calls;
    uint64_t bindings_called; // by translated calls: a bit for each binding number
} Decision;

Decision privacy_decide(Graph *graph, const ShareRules *rules);

bool privacy_is_shared(const Node *node);

// Why a type stays private, and what the user can do about it. Null if it is shared, or if the host
// lacks the type, since then no object of it can cross over.
const char *privacy_explain(Arena *arena, Privacy privacy, const Decision *decision);

// One warning for each cause, naming the types and the way out.
void privacy_warn(const Graph *graph, const Decision *decision, const char *place, Diag *diag);
