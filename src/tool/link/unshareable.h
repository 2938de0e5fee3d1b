// Warns of device code that keeps its own types, as fatweld cannot edit its format.
#pragma once

#include "link/inputs.h"

// For a link that has type info from flang.
void unshareable_warn(const Units *taken, Diag *diag);
// For gfortran's types. This needs only the string tables of the opened units.
void unshareable_warn_about_gcc(Arena *arena, const Units *opened, Diag *diag);
