// The releases of flang that fatweld knows. Each may change its HLFIR and the form of its map
// lists, and work on a form that is only assumed would be wrong in silence.
#pragma once

#include "format/elf.h"

typedef enum {
    FLANG_HLFIR, // for the launcher
    FLANG_MAPS,  // for a link, a retrofit and a check
} FlangPart;

unsigned flang_newest_known(FlangPart part);
// The newest release that has signed the text, if that is later than those known. Otherwise 0.
unsigned flang_unknown_release(Bytes text, FlangPart part);
// The same for the maps of a host file, in which each compiler of its units has signed .comment.
unsigned flang_of_unknown_maps(const ElfFile *file);
