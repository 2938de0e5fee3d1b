// Tells a GPU that is newer than fatweld from a typing mistake: the user's files have code for it.
#pragma once

#include "base/text.h"
#include "format/arch.h"

// Fails for a GPU that fatweld does not know and that nothing in the files, wheels and folders was
// built for.
bool named_gpus_exist(const Archs *gpus, const Strings *files, Diag *diag);
