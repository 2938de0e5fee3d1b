// LLVM's offload binary: one device image with its target, as clang and flang embed it.
#pragma once

#include "base/bytes.h"
#include "base/diag.h"
#include "base/vec.h"

#define OFFLOAD_SECTION ".llvm.offloading"
// A partial link (clang -r) has done its device link, and keeps the finished images here.
#define OFFLOAD_PARTIAL_SECTION OFFLOAD_SECTION ".relocatable"
// The launcher's bitcode. Clang's own device link does not look here, and a shared library keeps
// it.
#define OFFLOAD_KEPT_SECTION OFFLOAD_SECTION ".fatweld"
// Where each object lists its kernels and variables.
#define OFFLOAD_ENTRIES_SECTION "llvm_offload_entries"
#define OFFLOAD_ENTRIES_SECTION_OF_LLVM_19 "omp_offloading_entries"

enum {
    OFFLOAD_IMAGE_OBJECT = 1,
    OFFLOAD_IMAGE_BITCODE = 2,
    OFFLOAD_IMAGE_PTX = 5,
};

enum {
    OFFLOAD_OPENMP = 1,
    OFFLOAD_CUDA = 2,
};

typedef struct {
    const char *key, *value;
} OffloadProperty;

typedef struct {
    uint16_t image_kind, offload_kind;
    uint32_t flags;
    VEC(OffloadProperty) properties; // triple, arch, feature
    Bytes image;
} OffloadImage;

typedef VEC(OffloadImage) OffloadImages;

bool offload_is_section(const char *name);
bool offload_has_magic(Bytes bytes);

// The version of the first of these binaries that fatweld cannot read; or 0.
unsigned offload_unknown_version(Bytes bytes);
// Reads binaries of version 1 or 2 that lie end to end, as in a section.
bool offload_read_all(Arena *arena, Bytes bytes, OffloadImages *images, Diag *diag);

// Appends a version 1 binary, the only kind that LLVM 22 links. Returns its image's offset.
size_t offload_write(Buffer *out, const OffloadImage *image);

// "" if the image has no such property.
const char *offload_property(const OffloadImage *image, const char *key);
// For messages: its architecture, or failing that its triple.
const char *offload_target_name(const OffloadImage *image);
