// A finished device image, read as a graph, with the edits that would patch each descriptor to the
// host's copy. Reading changes nothing: the runtime makes the edits, once it knows the addresses.
#pragma once

#include "abi/table_format.h"
#include "typeinfo/graph.h"

typedef struct {
    const Node *descriptor;
    TableEditKind kind;
    uint64_t offset, value; // as in TableEdit
} Site;

typedef struct {
    Bytes code; // that the sites lie in; PTX is widened to make room for addresses
    Graph graph;
    VEC(Site) sites;
    bool runs_on_gpu;
} Image;

// True of cubins, PTX, and the shared objects that libomptarget's CPU device loads.
bool image_is_readable(Bytes code);
bool image_read(Arena *arena, Bytes code, Image *image, Diag *diag);

// The readers that image_read chooses from, one for each kind of image.
bool image_read_cubin(Image *image, Diag *diag);
bool image_read_cpu(Image *image, Diag *diag);
bool image_read_ptx(Image *image, Diag *diag);
