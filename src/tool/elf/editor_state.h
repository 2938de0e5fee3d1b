// The editor's insides, shared by the files that are its steps.
#pragma once

#include "base/text.h"
#include "elf/editor.h"

// A few bytes that go first in a loaded segment which would otherwise start where PT_INTERP or a
// note does. llvm-strip 14 misaligns such a segment.
#define PAD_SECTION ".fatweld.pad"

typedef struct {
    const char *name;
    Elf64_Shdr header;          // its offset is the input's until the file is laid out
    const ElfSection *original; // null if it is new
    Pieces contents;            // if it is new or replaced
    bool is_replaced;
    bool is_appended; // it lies in a new segment, or after them
} EditedSection;

typedef struct {
    size_t section;
    uint64_t offset;
    Bytes bytes;
} Patch;

// Bytes of the input that nothing uses any more. The last `cut` of them leave the file.
typedef struct {
    uint64_t offset, size;
    bool may_cut;
    uint64_t cut;
} Hole;

// A section that has grown where it lies.
typedef struct {
    uint64_t address, end;
    uint64_t offset, added; // where it ended in the input, and how far what follows is pushed
} Growth;

typedef struct {
    const char *name;
    bool is_weak;
} Import;

struct Editor {
    Arena *arena;
    const Linked *file;
    const MappedFile *source;
    Elf64_Ehdr header;
    VEC(EditedSection) sections; // the input's keep their numbers, which symbols refer to
    ElfSegments segments, new_loads, new_notes;
    VEC(Patch) patches;
    bool has_stray_patch; // at an address that no section has
    VEC(Hole) holes;
    VEC(Growth) growths;

    // Until the editing ends, imports are numbered after the input's dynamic symbols.
    VEC(Import) imports;
    VEC(Elf64_Rela) new_relocations;
    bool relocations_change_kind;
    Buffer dynamic_tags;

    uint64_t prefix;    // bytes put in front of the input, for the program headers
    uint64_t input_end; // of the part that is copied
    uint64_t size;
};

// editor.c
EditedSection *editor_section(Editor *editor, const ElfSection *section);
void editor_patch_section(Editor *editor, const ElfSection *section, uint64_t offset,
                          const void *data, size_t size);
// A section's bytes with its patches, which are then forgotten.
Buffer editor_take_bytes(Editor *editor, const ElfSection *section);
// Moves a section to the new segments, with these contents. Returns its address.
uint64_t editor_move_section(Editor *editor, const ElfSection *section, Pieces contents);
// Moves a table that the loader finds by address, and corrects the tags and symbols that give it.
void editor_move_table(Editor *editor, const ElfSection *section, Pieces contents);

// editor_dynamic.c
void editor_set_tag(Editor *editor, int64_t tag, uint64_t value);
bool editor_finish_dynamic(Editor *editor, Diag *diag);

// editor_headers.c
bool editor_make_room_for_headers(Editor *editor, Diag *diag);
Elf64_Phdr *editor_load_at(const Editor *editor, uint64_t offset); // in the input; or null

// editor_growth.c: makes the segments, which have their new offsets, cover the grown sections.
void editor_stretch_segments(Editor *editor);

// editor_layout.c
// By how much at a time the input from this offset on may move in the file.
uint64_t editor_shift_unit(const Editor *editor, uint64_t offset);
size_t editor_plan_cuts(Editor *editor); // returns how many segments they may add
void editor_lay_out(Editor *editor);
