// What the launcher tells the runtime about a map entry.
//
// Each entry has a name, with the text of its clause, which libomptarget only prints. The launcher
// ends that text with a label, as in cells(i:j){DM0123456789abcdef}: some of the letters below, and
// 16 hex digits. Those are the key of the entry's declared type in the file's section of MapType
// records, or 0. So a program that is linked without the runtime is none the worse for a label.
#pragma once

#include <stdint.h>

#define MAP_TYPES_SECTION "fatweld_map_types"

typedef struct {
    uint64_t key;     // a hash of the name of the type's descriptor
    const void *type; // that descriptor
} MapType;

enum {
    LABEL_KEY_DIGITS = 16,

    LABEL_DESCRIBED = 'D', // the entry is for the data of a descriptor
    LABEL_EXACT = 'E',     // it is not polymorphic, so flang has its bytes right
    LABEL_COUNTS = 'C',    // the declared type has no size, so the entry has a byte for an element
    LABEL_MAPPER = 'M',    // flang gave it a mapper of its own making
    LABEL_WHOLE = 'W',     // it is an implicit map, which flang has cut down to some components
    LABEL_RUNTIME = 'R',   // the runtime made it, and the key is the type's address
};
