// What the runtime will do in one executable or library. Addresses are still symbols here.
#pragma once

#include "typeinfo/image.h"
#include "typeinfo/privacy.h"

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
    const char *owners_symbol;  // of another owner's container, or null
    const char *wrapper_symbol; // or null
    VEC(TableSlot) slots;
    Map slot_names;
    VEC(TableVariable) managed;
} PlanModule;

// A slot or a pin, by its name on the device, with the host symbol that it stands for.
typedef struct {
    const char *name, *symbol;
} PlanCell;

typedef VEC(PlanCell) PlanCells;

// Starts as {.arena = arena}.
typedef struct {
    Arena *arena;
    uint32_t flags;
    VEC(PlanObject) objects;
    Map object_numbers;
    VEC(PlanImage) images;
    VEC(PlanModule) modules;
    VEC(TableOwner) owners;
    PlanCells openmp_slots, openmp_pins;
    bool uses_cudart, uses_openmp, has_shortcuts;
    bool has_linked_images; // from our own device link, whose launches go through the runtime
    Strings intercepted;    // the functions that the linker wraps for us
} Plan;

// Lists a host symbol once, and returns its number.
uint32_t plan_object(Plan *plan, const char *symbol, uint64_t size);

// Makes this host type info readable from a GPU. Once any is, so is the file's whole section of
// type info.
void plan_readable(Plan *plan, const HostObject *object);

// Makes all the type info that a graph shares readable from a GPU.
void plan_readable_types(Plan *plan, const Graph *graph);

// In a library, interposition may put any of its type info on another file's pages.
void plan_interposable_types(Plan *plan, const HostTypes *host);

// Adds a slot to a module unless it is there.
void plan_slot(Plan *plan, PlanModule *module, const char *name, const HostTypes *host);

// Says that the next module to be added has these kernels or variables.
void plan_owner(Plan *plan, const Strings *names);

// Fills in the edits that patch the image's shared descriptors.
bool plan_edits(Plan *plan, const Image *image, PlanImage *planned, Diag *diag);

bool plan_needs_activation(const Plan *plan);
