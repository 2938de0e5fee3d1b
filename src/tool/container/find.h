// The one search for device code: in bytes, in the sections of a host file, and among its data.
#pragma once

#include "base/file.h"
#include "base/map.h"
#include "container/container.h"

// Starts as {arena, diag}.
typedef struct {
    Arena *arena;
    Diag *diag;
    const MappedFile *file; // if set, its pages are given back once they have been read
    const char *member;     // of an archive, for the containers found from now on
    Containers found;
    Map scattered; // the latest container of each format whose pieces are gathered
} Search;

// Null if no format has such a section, or such a file.
const ContainerFormat *format_of_section(const ElfSection *section);
const ContainerFormat *format_of_file(Bytes bytes);

// Reads containers that lie end to end, with any zeros between them. The section is null for a bare
// file.
bool find_in_bytes(Search *search, const ContainerFormat *format, const ElfSection *section,
                   Bytes bytes);
// Searches the sections that this format owns. With a null format it searches those of every
// format, and an error then names the section.
bool find_in_sections(Search *search, const ElfFile *host, const ContainerFormat *format);
// Searches a section of variables or constants. Whatever does not read as a container is taken for
// data.
void find_in_data(Search *search, const ElfSection *section);

// The section in which a shared library keeps its procedures for the device links of programs; or
// null. No device ever loads it, so it is no container.
const ElfSection *kept_bitcode_of(const ElfFile *host);
