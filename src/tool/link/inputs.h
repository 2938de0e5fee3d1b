// The files of a link: its objects, in archives or not, and its shared libraries.
//
// Most links have no device code, and most objects no type info. So opening them finds only their
// string tables, and an object is read only if those show that it matters.
#pragma once

#include "container/container.h"
#include "elf/archive.h"
#include "elf/object.h"
#include "link/line.h"
#include "link/script.h"

typedef struct InputFile InputFile;

typedef struct {
    InputFile *file;
    ArchiveMember *member; // null for a file of its own
    Bytes bytes;
    ElfNames names;
    bool is_optional; // the linker takes it only if it is needed

    // What the names suggest.
    bool may_have_device_code;
    bool may_hold_loose_fatbin; // CUDA Fortran keeps its own among ordinary constants
    bool is_welded_openmp_library;
    bool has_kept_code; // the launcher's bitcode
    bool calls_runtime; // through the headers in include/fatweld

    // Set by inputs_read.
    const char *name; // main.o, or libm.a(sin.o)
    ElfFile elf;
    ElfSymbols symbols;
    VEC(const ElfSymbol *) type_info; // that it defines

    Bytes embedded; // of host bitcode: the offload binaries inside it, once they are read

    bool is_left_out;  // known for optional units only after a trial link
    Object *edited;    // replaces it in the link
    Bytes replacement; // replaces it, if it is host bitcode
} Unit;

typedef VEC(Unit *) Units;
typedef VEC(InputFile *) InputFiles;

struct InputFile {
    const char *path;
    Bytes bytes;
    Archive archive;
    Units units; // that were read
    Script script;
    InputFiles named; // for each of the script's inputs; null where it was not found
};

typedef struct {
    const Machine *machine; // as the line says, or else the first object's
    InputFiles files;       // for each input of the line; null where it was not found
    InputFiles scripts;     // among them, or named by others
    bool has_own_layout;    // from one of those
    Units opened;
    Units units, libraries; // the objects and the shared libraries that were read

    // For messages: the name of one host object that holds bitcode for link-time optimisation, of
    // one such with type info, and of one such with device code. Each may be null.
    const char *lto_object, *lto_with_type_info, *lto_with_device_code;
    Units bitcode_units; // host bitcode that may hold device code which is not linked yet

    const char *damage; // why some file could not be read, or null; the real linker may not mind
} Inputs;

// Gives the folders that the real linker searches by itself. It is called only if a library is in
// no folder that the line names.
typedef Strings BuiltInFolders(void *context);

// What cannot be found is left for the real linker to report.
bool inputs_open(Arena *arena, const LinkLine *line, BuiltInFolders *built_in_folders,
                 void *context, Inputs *inputs, Diag *diag);
bool inputs_read(Arena *arena, Inputs *inputs, bool (*matters)(const Unit *unit), Diag *diag);
void inputs_drop_edits(Inputs *inputs);

// The number of the flang that made it, or 0.
unsigned unit_flang_release(const Unit *unit);
const char *unit_name(Arena *arena, const Unit *unit); // also before it is read
void unit_note_hints(Unit *unit);
bool unit_has_finished_code(const Unit *unit);
// Whether this section of the unit holds the images that a device link made.
bool unit_holds_openmp_images(const Unit *unit, const ElfSection *section);
bool unit_section_is_unlinked(const ElfSection *section);
// The section of device code that no device link has taken yet, or null. Linkers drop it.
const ElfSection *unit_unlinked_code(const Unit *unit);
// Reads its sections of this format anew, so that the caller may change what it gets.
bool unit_find_containers(Arena *arena, const Unit *unit, const ContainerFormat *format,
                          Containers *containers, Diag *diag);
Bytes unit_symbol_bytes(const ElfSymbol *symbol);
bool unit_imports(const Unit *unit, const char *symbol);
Object *unit_edit(Arena *arena, Unit *unit);
