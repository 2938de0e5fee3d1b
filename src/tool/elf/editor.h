// Edits an executable or a shared library, while its code and data keep their addresses.
//
// New sections go into new segments after the last. The program headers stay at the start of the
// file, the one place where every strip program accepts them; the tables that the loader finds by
// address make way for them.
#pragma once

#include "base/pieces.h"
#include "elf/linked.h"

typedef struct Editor Editor;

// The file must outlive the editor. Null if its layout is not understood.
Editor *editor_new(Arena *arena, const Linked *file, const MappedFile *source, Diag *diag);

typedef struct {
    const char *name;
    uint32_t type;
    uint64_t flags, alignment;
    Pieces contents;
    uint64_t address; // at or after editor_free_address; 0 for any
} NewSection;

// The first page that no segment has yet.
uint64_t editor_free_address(const Editor *editor);
// Adds a section in a new segment, and returns its address.
uint64_t editor_add_section(Editor *editor, NewSection section);

// Whether the program headers may need the section's place. If so, it can only be replaced whole.
bool editor_is_in_the_way(const Editor *editor, const ElfSection *section);

// Gives a section other contents, and returns its address. That stays the same if they fit.
// The space that it no longer needs is cut out of the file.
uint64_t editor_replace_section(Editor *editor, const ElfSection *section, Pieces contents);
// The same for contents that fit, though they start this much later.
uint64_t editor_shrink_section(Editor *editor, const ElfSection *section, uint64_t skipped,
                               Pieces contents);
// Gives it larger contents at the same address. False, with no change, if there is no room.
bool editor_grow_section(Editor *editor, const ElfSection *section, Pieces contents);
// Like editor_replace_section, but the old bytes stay where they are, for references that cannot be
// changed.
uint64_t editor_supersede_section(Editor *editor, const ElfSection *section, Pieces contents);

// Something inside a replaced section, and where it is now.
typedef struct {
    uint64_t old_address, old_size;
    uint64_t address, size;
} Move;
typedef VEC(Move) Moves;

// The moves are in order of old address. Null if none covers this one.
const Move *moves_find(const Moves *moves, uint64_t old_address);

// Moves the symbols of a replaced section along with what they name.
void editor_move_symbols(Editor *editor, const ElfSection *section, const Moves *moves);

// These take addresses in old or new sections.
void editor_patch(Editor *editor, uint64_t address, const void *data, size_t size);
void editor_set_pointer(Editor *editor, uint64_t address, Pointer pointer);

// Makes a word that the loader fills in lazily take what the resolver returns.
void editor_set_resolver(Editor *editor, const RelocatedWord *word, uint64_t resolver);

// The number of a dynamic symbol of that name, which is added as undefined if there is none.
uint32_t editor_import(Editor *editor, const char *name, bool is_weak);

// Ends the editing: lays the file out, and gives its size. Then it can be written.
bool editor_finish(Editor *editor, uint64_t *size, Diag *diag);
// Writes the finished result into an empty file. Sets errno.
bool editor_write(const Editor *editor, int fd);
