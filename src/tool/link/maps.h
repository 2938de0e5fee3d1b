// Decides whether a link gets the part of the runtime that maps polymorphic objects whole.
#pragma once

#include "link/inputs.h"
#include "typeinfo/host_types.h"

bool maps_are_to_be_mended(const LinkLine *line, const Units *taken, const HostTypes *host,
                           bool has_linked_images, Diag *diag);
// The images of our own device link cannot do without.
bool maps_may_intercept_launches(const LinkLine *line, Diag *diag);
// Fails if one unit's maps must be mended and another's cannot be.
bool maps_may_be_mixed(const Units *taken, Diag *diag);
