// What depends on flang's release. Each may change its HLFIR and the form of its map lists, and
// work on a form that is only assumed would be wrong in silence.
//
// The runtime tells a list's form from the list itself: see runtime/maps/forms.c.
#pragma once

#include "format/elf.h"

// The groups of omp.target's operands, counted from 0.
typedef struct {
    unsigned device_addresses, host_evaluated, in_reductions, maps, privates, count;
} TargetGroups;

typedef struct {
    unsigned number;
    bool enters_without_mappers; // so ENTER DATA hides the type of a variable with no descriptor
    bool cpu_device_packs_arguments; // which flang's kernels do not expect

    // The launcher needs the rest, and follows only a release that has them.
    TargetGroups target_groups;
    const char *map_type, *map_data_type; // the properties for a variable, and for its data
    bool hides_private_on_target;         // behind an option
    bool makes_device_variables_local;    // all that are not declare target
    bool has_brittle_recipes; // it crashes if one has a variable, or a target's frees anything
    bool runs_serial_code_in_all_threads;
} FlangRelease;

const FlangRelease *flang_newest_known(void);
// Null if it is not known.
const FlangRelease *flang_release(unsigned number);
bool flang_is_later(unsigned number);

// The newest release that has signed the text, or 0.
unsigned flang_that_signed(Bytes text);
// The same for a host file, in which each compiler of its units has signed .comment.
unsigned flang_that_made(const ElfFile *file);
