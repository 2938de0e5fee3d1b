// Puts a unit's device bitcode into its host object.
#pragma once

#include "base/map.h"
#include "device/facts.h"

typedef struct {
    Bytes bitcode;
    UnitFacts facts;
} KeptCode;

bool packager_is_step(const Strings *step);
// Does the work of that step, which wraps device code as offload binaries. `codes` has a KeptCode
// for the path of each file that it names. Sets has_entries if any of them has.
bool packager_run(Arena *arena, const Strings *step, const Map *codes, bool *has_entries,
                  Diag *diag);

// Moves the binaries that flang has embedded out of the sight of clang's own device link. Leaves
// anything but an ELF object as it is.
bool packager_finish_object(const char *path, bool has_entries, Diag *diag);
