// What a link and a retrofit both do to finished device code: decide what it shares, give it slots
// or plan its patches. Each job then says where the code ends up.
#pragma once

#include "container/container.h"
#include "device/assemble.h"
#include "format/offload.h"
#include "typeinfo/device_calls.h"
#include "typeinfo/plan.h"

typedef struct {
    Arena *arena;
    Diag *diag;
    const char *output; // the file being made
    ShareMode mode;
    bool lacks_host_procedures; // so calls cannot be translated
    Assembler assembler;
    HostTypes host;
    HostBindings host_bindings;
    DeviceCallsList libraries; // that the file is linked with
    Plan plan;
} Weld;

// In images.c. Reads one image into the given arena, and plans its patches. can_translate says
// whether something will fill its table of procedures. Without that, its calls through the table
// are judged as if they were not translated.
bool weld_image(Weld *weld, Arena *arena, Bytes code, const char *place, bool can_translate,
                Image *image, PlanImage *planned);

// In unshareable.c. Warns of each code that may use Fortran types and that fatweld cannot edit.
void weld_warn_about_unshareable(const Containers *containers, const char *file, Diag *diag);

// A fatbin that someone else built and registers.
typedef struct {
    Fatbin *fatbin;
    const char *place;
    bool is_relocatable;
    bool can_adopt; // the runtime can get its cudart handle, which slots need

    // Set by weld_fatbin.
    bool is_rewritten; // its entries have changed
    PlanModule module;
    VEC(PlanImage) images; // with offsets in the container
} WeldedFatbin;

// In fatbins.c. Gives the fatbin slots if all its code can have them, and otherwise plans patches.
bool weld_fatbin(Weld *weld, WeldedFatbin *welded);
bool weld_fatbin_is_planned(const WeldedFatbin *welded);
// Adds the fatbin's patched images to the plan, once a symbol names its place.
void weld_place_fatbin(Weld *weld, const WeldedFatbin *welded, const char *symbol);
// The calls that register a fatbin. Standing between one and its caller gives us the handle.
extern const char *const weld_registrations[2];

// In fatbin_slots.c. Edits the PTX, and rebuilds the cubins that were made from it. It changes all
// the entries or none, because cudart must find each registered slot in whichever entry it loads.
// It changes none if there is no PTX, if a cubin cannot be rebuilt, or if patching the cubins would
// share more.
bool weld_fatbin_slots(Weld *weld, WeldedFatbin *welded);

// The slots and pins that `fatweld compile` put in a file's OpenMP images. Starts as {0}.
typedef struct {
    size_t image_count;
    PlanCells slots, pins;
    Map counts; // of the images that have each name
} OpenmpCells;

// In openmp.c. If the image gets edits, the caller places it and adds it to the plan. `cells` is
// null for the image of a partial link, because nothing can be added to its list of entries.
bool weld_openmp_image(Weld *weld, const OffloadImage *offload, OpenmpCells *cells,
                       PlanImage *planned);
void weld_openmp_cells(Weld *weld, const OpenmpCells *cells);

// In maps.c: libomptarget's functions that take maps. The caller of weld_maps puts the runtime
// between the file and these.
enum {
    WELD_MAP_FUNCTION_COUNT = 8,
};
extern const char *const weld_map_functions[WELD_MAP_FUNCTION_COUNT];
// Whether flang compiled any of the file that has this OpenMP image.
bool weld_has_fortran(const ElfFile *file, Bytes image);
void weld_maps(Weld *weld);
void weld_warn_of_unknown_maps(Diag *diag, const char *file, unsigned release);
