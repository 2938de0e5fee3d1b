// All the device code in a file that a user names: an object, an archive, a linked file, or bare
// containers. Opening it reads headers only, so its cost follows the number of entries.
#pragma once

#include "container/find.h"
#include "elf/archive.h"
#include "elf/linked.h"
#include "format/contents.h"

typedef enum {
    CATALOG_BARE,
    CATALOG_OBJECT,
    CATALOG_ARCHIVE,
    CATALOG_LINKED,
} CatalogKind;

// An ELF file with host code: the file itself, or a member of it.
typedef struct {
    ElfFile elf;
    ArchiveMember *member; // or null
} HostFile;

typedef struct {
    const char *name; // for messages
    MappedFile file;
    CatalogKind kind;
    Linked linked;   // for CATALOG_LINKED
    Archive archive; // for CATALOG_ARCHIVE
    VEC(HostFile) hosts;
    Containers containers;
    bool has_loose; // catalog_add_loose has run
} Catalog;

// Whether a file with these bytes may hold device code. It may still turn out to be damaged.
// Thin archives do not count: they hold no code themselves, and one in a wheel must not lead us to
// files outside it.
bool catalog_knows_kind(Bytes file);
// The same from a file's first page, which leaves some kinds open.
bool catalog_may_know_kind(Bytes start);

// Errors, here and below, name the file.
bool catalog_open(Arena *arena, const char *path, const char *name, Catalog *catalog, Diag *diag);
// Adds the containers among the host's ordinary data, such as byte arrays and the fatbins of CUDA
// Fortran. That reads all such data, once however often it is called.
void catalog_add_loose(Arena *arena, Catalog *catalog);
// Whether it is a separate debug file, which has the section headers of a linked file but not their
// bytes.
bool catalog_is_debug_only(const Catalog *catalog);
// The titles of the kinds of code in it that cannot be given the host's types.
Strings catalog_list_unshareable(Arena *arena, const Catalog *catalog);

// The bytes, and the memory that reading them takes, last as long as the arena.
bool code_decode(Arena *arena, const Catalog *catalog, const Container *container, const Code *code,
                 Bytes *bytes, Diag *diag);
// Decodes the code, and lists its kernels and variables.
bool code_read_contents(Arena *arena, const Catalog *catalog, const Container *container,
                        const Code *code, Contents *contents, Diag *diag);
// Whether it has entries, and none of them defines anything. No GPU needs such a container.
bool container_is_blank(const Catalog *catalog, const Container *container);
// Null if types can be shared with it; otherwise what such code is called.
const char *code_unshareable_title(const Code *code);

// For messages: "libm.so: container 3", and "libm.so: container 3: sm_90 cubin".
const char *container_place(Arena *arena, const Catalog *catalog, const Container *container);
const char *code_place(Arena *arena, const Catalog *catalog, const Container *container,
                       const Code *code);
