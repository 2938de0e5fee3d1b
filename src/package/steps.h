// The state of packaging one file, and the steps that work on it.
#pragma once

#include "device/assemble.h"
#include "elf/editor.h"
#include "package/package.h"
#include "share/stored_table.h"

typedef struct {
    Arena *arena;
    Diag *diag;
    const PackageRequest *request;
    Catalog catalog;
    StoredTable table;
    Assembler assembler;
    Spool *spool;
    Codec codec;
    Editor *editor;
    bool is_changed;

    uint64_t bytes_done, bytes_to_do;
    size_t kept_count, dropped_count, compiled_count;
    Strings uncovered, pinned; // the numbers of such containers
} Packaging;

typedef struct {
    uint64_t size_before, size_after;
} Sizes;

// file.c: packages a linked file, and adds it to the report.
bool package_file(const PackageRequest *request, const char *input, const char *output,
                  Report *report, Sizes *sizes, Diag *diag);

// choice.c: which of a container's codes stay.
typedef struct {
    bool *keeps;  // for each code
    Fatbin added; // cubins that were compiled from its PTX
} Choice;
bool choice_make(Packaging *packaging, Arena *arena, const Container *container, Choice *choice);
Codec choice_of_codec(const Packaging *packaging);
// Null unless the runtime writes to this code.
const StoredImage *choice_find_binding(const Packaging *packaging, const Container *container,
                                       const Code *code);

// These rewrite one section, if anything in it changes.
bool package_fatbins(Packaging *packaging, const ElfSection *section);
bool package_openmp(Packaging *packaging, const Container *container);

// bindings.c: the table of a file that fatweld has been through points into its device code.
Addresses bindings_words(const Packaging *packaging);
// The moves are those of the bound codes that stay. The others' records are emptied.
void bindings_follow(Packaging *packaging, Move container, const Moves *bound);
