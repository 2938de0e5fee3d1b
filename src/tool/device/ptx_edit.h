// The device stage for PTX: slots and managed variables, as edits to its text.
#pragma once

#include "format/ptx.h"
#include "typeinfo/privacy.h"

typedef struct {
    const Ptx *ptx;
    Graph graph;
    Decision decision;
    bool has_fixed_type; // patching a cubin would share more than slots can
} PtxPlan;

// PTX that already has slots gets no more.
PtxPlan ptx_plan(Arena *arena, const Ptx *ptx, ShareMode mode, const HostTypes *host);

// The tag of PTX as a unit of that output.
const char *ptx_unit_tag(Arena *arena, const Ptx *ptx, const char *output_name);

// Returns the new text, and appends the names of all its slots. The managed variables are given
// by symbol.
Bytes ptx_edit(Arena *arena, const PtxPlan *plan, const char *tag, const Strings *managed,
               Strings *slots);
