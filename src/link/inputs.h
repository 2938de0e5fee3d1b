// The files of a link, opened: its objects, in archives or not, and its shared libraries.
#pragma once

#include "elf/archive.h"
#include "elf/object.h"
#include "link/line.h"

typedef struct {
    const char *name; // main.o, or libm.a(sin.o)
    ElfFile elf;
    ElfSymbols symbols;    // after inputs_read_symbols
    ArchiveMember *member; // null for a file of its own
    bool is_optional;      // the linker takes it only if it is needed
    bool is_left_out;      // known for optional units only after members_probe
    Object *edited;        // replaces it in the link
} Unit;

typedef VEC(Unit *) Units;

typedef struct {
    const char *path;
    Archive archive;
    Units units;
} InputFile;

typedef struct {
    const Machine *machine; // as the line says, or else the first object's
    VEC(InputFile *) files; // one for each input of the line; an archive named twice is shared
    Units units;
    Units libraries; // the shared ones
    // A host object that holds bitcode for link-time optimisation, whose contents we cannot see.
    // One that names type info is preferred.
    const char *lto_object;
    bool lto_has_type_info;
} Inputs;

bool inputs_open(Arena *arena, const LinkLine *line, Inputs *inputs, Diag *diag);
bool inputs_read_symbols(Arena *arena, Inputs *inputs, Diag *diag);

bool unit_has_finished_code(const Unit *unit);
// CUDA Fortran keeps its fatbin among ordinary constants.
bool unit_may_hold_loose_fatbin(const Unit *unit);
Bytes unit_symbol_bytes(const ElfSymbol *symbol);
// The section of device code that no device link has taken yet, or null. Linkers drop it.
const ElfSection *unit_unlinked_code(const Unit *unit);
bool unit_imports(const Unit *unit, const char *symbol);
// The string table, for quick tests that need no symbols.
Bytes unit_symbol_names(const Unit *unit);

Object *unit_edit(Arena *arena, Unit *unit);
void inputs_drop_edits(Inputs *inputs);
