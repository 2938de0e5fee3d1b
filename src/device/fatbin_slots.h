// Slots for a finished fatbin: edits its PTX, and rebuilds the cubins that were made from that.
#pragma once

#include "device/assemble.h"
#include "share/plan.h"

typedef struct {
    Assembler assembler;
    ShareMode mode;
    const HostTypes *host;
    const char *output_name;
    const char *place; // for messages
} FatbinSlotRules;

// Changes all the entries or none, because cudart must find each registered slot in whichever
// entry it loads. It changes none if there is no PTX, if a cubin cannot be rebuilt, or if
// binding the cubins would share more. Adds the slots to the module.
bool fatbin_add_slots(const FatbinSlotRules *rules, Fatbin *fatbin, Plan *plan, PlanModule *module,
                      Diag *diag);
