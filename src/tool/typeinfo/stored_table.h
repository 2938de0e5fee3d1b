// Reads the constructor table back from a linked file.
#pragma once

#include "base/text.h"
#include "elf/editor.h"

typedef struct {
    uint64_t record; // the address of its TableImage
    uint64_t start;
    Strings patched; // the descriptors that its edits write
} StoredImage;

typedef struct {
    uint64_t record; // the address of its TableModule
    uint64_t owners_container;
    bool replaces_owners_container;
} StoredModule;

typedef struct {
    uint32_t version;               // 0 if the file has no table
    uint64_t address, note_address; // of the Table and the TableNote
    bool registers_types, translates_calls, mends_maps;
    VEC(StoredImage) images;
    VEC(StoredModule) modules;
} StoredTable;

typedef struct {
    uint64_t offset; // of the TableNote in the file; 0 if there is none
    uint64_t origin; // what TableNote.origin should hold, if the note has not moved
} NotePlace;

NotePlace stored_table_find_note(const ElfFile *file);
bool stored_table_read(Arena *arena, const Linked *file, StoredTable *table, Diag *diag);

// Makes the table do nothing and hides its note, so that the file can be given a new one.
// It must have no modules, since those are registered through it. `no_devices` is the address of
// a function that returns 0.
void stored_table_retire(const StoredTable *table, Editor *editor, uint64_t no_devices);

// Null if the image at this address is not patched.
const StoredImage *stored_table_image(const StoredTable *table, uint64_t start);
