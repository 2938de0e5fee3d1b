// Decides whether a link gets the part of the runtime that maps polymorphic objects whole.
#pragma once

#include "link/inputs.h"
#include "typeinfo/host_types.h"

bool maps_are_to_be_mended(const LinkLine *line, const Units *taken, const HostTypes *host,
                           Diag *diag);
