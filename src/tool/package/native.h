// Compiles a container's PTX for the named GPUs, so that their drivers need not.
#pragma once

#include "device/assemble.h"
#include "package/selection.h"

// The caller sets the first four fields, and leaves the rest zero.
typedef struct {
    const Selection *selection;
    const StoredTable *table;
    Assembler assembler;
    Diag *diag;
    bool has_asked_ptxas;
    unsigned ptxas_major; // of its toolkit; 0 if it does not say
} Compiler;

// Gives a container of the new cubins, uncompressed, or null if there are none. It lies in a
// temporary file, and lasts as long as the assembler's arena. Each cubin that cannot be made gets a
// warning.
bool native_compile(Compiler *compiler, const Container *container, const Container **added);
