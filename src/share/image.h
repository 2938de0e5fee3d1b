// A finished device image, read as a graph, with the edits that would bind each descriptor to the
// host's copy. Reading changes nothing: the runtime makes the edits, once it knows the addresses.
#pragma once

#include "share/graph.h"
#include "share/table_format.h"

typedef struct {
    const Node *descriptor;
    TableEditKind kind;
    uint64_t offset, value; // as in TableEdit
} Site;

typedef struct {
    Graph graph;
    VEC(Site) sites;
    bool runs_on_gpu;
} Image;

bool image_read_cubin(Arena *arena, Bytes bytes, Image *image, Diag *diag);
// An x86-64 shared object, which libomptarget's CPU device loads.
bool image_read_cpu(Arena *arena, Bytes bytes, Image *image, Diag *diag);
