// The state of one link, and the steps that work on it.
#pragma once

#include "base/scratch.h"
#include "link/inputs.h"
#include "weld/weld.h"

// The device code of a unit that no device link has taken.
typedef struct {
    Unit *unit;
    OffloadImages images;
} CudaUnit;

typedef struct {
    Arena *arena;
    Diag *diag;
    const char *linker;
    LinkLine line;
    Inputs inputs;
    Scratch *scratch;

    Units taken; // or not known to be left out
    VEC(CudaUnit) cuda_units;

    Weld weld;
    Strings runtime_files;
    bool has_openmp_image;
    Object *head; // goes first on the line: the table, and any fatbin that we build
    Object *tail; // goes last: what must follow all the user's sections
    unsigned symbols_made;
} Link;

// linker.c: the real linker.
typedef struct {
    Strings before, after; // arguments to put round the user's
    bool is_quiet_if_it_works;
} LinkerRun;
bool linker_find(Link *link, const char *flavour);
// Writes out the edited inputs and links with those in place of the originals.
bool linker_run(Link *link, const LinkerRun *run, int *status);

// members.c: which archive members the link takes.
bool members_need_probe(const Link *link);
bool members_probe(Link *link, int *status);

// type_section.c
void type_section_find_host_types(Link *link);
// Why the type info cannot all be moved, or null if it can.
const char *type_section_obstacle(const Link *link);
void type_section_arrange(Link *link);
// Reads the output. Sets obstacle if the section did not come out whole.
bool type_section_check(Link *link, const char **obstacle);

// offload_images.c and fatbins.c: the finished device code in the link's objects.
bool offload_images_plan(Link *link);
bool fatbins_plan(Link *link);

// cuda.c: links CUDA bitcode into a fatbin.
bool cuda_find_units(Link *link);
bool cuda_link(Link *link);

// stale_copies.c
bool stale_copies_report(Link *link, const PlanModule *module);

// activation.c
bool activation_cares_about(const Unit *unit);
// Chooses when to activate.
void activation_plan(Link *link);

// head.c: writes the plan into the head and tail objects.
void head_add_table(Link *link);
// Completes the note in the output.
bool head_finish(Link *link);
// Gives a place in a unit a symbol, by which the table can point there.
const char *head_name_place(Link *link, Unit *unit, const ElfSection *section, uint64_t offset);
typedef struct {
    const char *container_symbol, *wrapper_symbol;
} HeadFatbin;
HeadFatbin head_add_fatbin(Link *link, Bytes fatbin);
