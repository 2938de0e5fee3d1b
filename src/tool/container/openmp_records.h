// The records through which libomptarget finds a linked file's images: a registration, which points
// at a list of images and a list of entries. Only this file reads or rewrites them.
#pragma once

#include "elf/editor.h"

// The addresses of the registration and of its list of images.
typedef struct {
    uint64_t registration, images;
} OpenmpRecords;

// Finds the records that list all of the section's images; {0} if there are none.
OpenmpRecords openmp_records_find(const Linked *file, const ElfSection *section,
                                  size_t image_count);

// Moves the list of images and the list of entries to a new section, with room for this many
// images. Returns the address of the added entries, which follow the old, or 0 if the old cannot be
// read.
uint64_t openmp_records_grow(Arena *arena, const Linked *file, Editor *editor,
                             OpenmpRecords *records, size_t image_count, Bytes added_entries);

// Gives the section new contents, and turns the images' offsets in them into addresses.
// Returns the section's address.
uint64_t openmp_replace_images(Editor *editor, const ElfSection *section, Pieces contents,
                               Moves *images);
// Lists exactly these images, for which there must be room.
void openmp_records_set_images(Editor *editor, OpenmpRecords records, const Moves *images);
