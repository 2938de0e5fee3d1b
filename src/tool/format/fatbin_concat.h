// Concatenated fatbin entries, which CUDA 13.4 brought: several cubins, or several PTX modules,
// compressed as one, since code for different GPUs has much in common.
#pragma once

#include "format/fatbin.h"

// Empty for any other entry, and for a layout that fatweld does not know. The members point at the
// entry, and fatbin_entry_decode takes them.
FatbinEntries fatbin_list_members(Arena *arena, const FatbinEntry *entry);

// Puts each member in its group's place, as an ordinary entry with the same codec.
bool fatbin_separate(Arena *arena, Fatbin *fatbin, Diag *diag);

// Entries may be concatenated if they have the same number, other than 0.
unsigned fatbin_group_number(const FatbinEntry *entry);
bool fatbin_concatenate(Arena *arena, const FatbinEntries *members, const Packing *packing,
                        FatbinEntry *group, Diag *diag);
