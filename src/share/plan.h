// What the runtime will do in one executable or library. Addresses are still symbols here.
#pragma once

#include "share/image.h"
#include "share/privacy.h"

typedef struct {
    const char *symbol;
    uint64_t size;
} PlanObject;

typedef struct {
    const char *name;
    const char *symbol; // the image starts at symbol + offset
    uint64_t offset, size;
    VEC(TableEdit) edits;
} PlanImage;

typedef struct {
    const char *wrapper_symbol;
    VEC(TableSlot) slots;
    VEC(TableVariable) managed;
} PlanModule;

// Starts as {.arena = arena}.
typedef struct {
    Arena *arena;
    uint32_t flags;
    VEC(PlanObject) objects;
    Map object_numbers;
    VEC(PlanImage) images;
    VEC(PlanModule) modules;
    bool uses_cudart;
    Strings intercepted; // launch calls
} Plan;

// Lists a host symbol once, and returns its number.
uint32_t plan_object(Plan *plan, const char *symbol, uint64_t size);

// Makes this host type info readable from a GPU. The file's own section always is, along with it.
void plan_readable(Plan *plan, const HostObject *object);

// Fills in the edits that bind the image's shared descriptors.
bool plan_edits(Plan *plan, const Image *image, PlanImage *planned, Diag *diag);

bool plan_needs_activation(const Plan *plan);
