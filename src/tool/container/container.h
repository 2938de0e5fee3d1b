// The one model of device code. A *container* is the set from which a device takes what it runs,
// and a *code* is one member of that set, built for one target. Users know a code as an entry.
//
// Everything that depends on how a container is stored lies behind its format (format.h).
#pragma once

#include "base/text.h"
#include "container/target.h"
#include "format/codec.h"
#include "format/elf.h"

typedef struct ContainerFormat ContainerFormat;

typedef enum {
    CODE_CUBIN,
    CODE_PTX,
    CODE_LTO_IR,
    CODE_TILE_IR,
    CODE_BITCODE,
    CODE_HSACO, // native code for an AMD GPU
    CODE_CPU,
    CODE_OTHER,
    CODE_KIND_COUNT,
} CodeKind;

typedef struct {
    const ContainerFormat *format;
    CodeKind kind;
    Target target;
    const char *noun;      // follows the target in messages; null for the kind's own
    bool is_unknown;       // of a kind or a version that fatweld does not know
    bool is_stand_in;      // for code that `package --strip` has removed; it runs nowhere
    unsigned major, minor; // of PTX. A cubin has its ELF ABI as the minor
    const char *source;    // the file that it was compiled from, if that is recorded
    Bytes ptxas_options;

    // Codes that are concatenated were compressed as one, and have the same bytes and record.
    Codec codec;
    bool is_concatenated;
    bool is_opaque;       // only NVIDIA's tools can decode it
    Bytes stored;         // without any header
    Bytes record;         // with its header, if that can be copied into another container
    uint64_t stored_size; // its share of the stored bytes
    uint64_t size;        // once it is decoded
    const void *parsed;   // the format's own view
} Code;

typedef VEC(const Code *) Codes;

typedef struct {
    const ContainerFormat *format;
    size_t number;             // counted from 1
    const char *member;        // of an archive, or null
    const ElfSection *section; // null if the file is bare
    uint64_t address;          // in a linked file; in an object, the offset in the section
    Bytes bytes;               // of its first piece, if it is scattered
    uint64_t size;             // of all its pieces
    bool is_relocatable;       // the input of a device link
    bool is_piece;             // of a scattered container: a host file's pieces make one
    bool is_loose;             // it lies among the host's ordinary data
    VEC(Code) codes;
    void *parsed; // the format's own view
} Container;

typedef VEC(Container *) Containers;

bool container_has_vendor(const Container *container, Vendor vendor);

// The bytes last as long as the arena and the container's own. PTX has no final NUL.
bool code_decode_bytes(Arena *arena, const Code *code, Bytes *bytes, Diag *diag);

// For messages: "sm_90 cubin".
const char *code_name(Arena *arena, const Code *code);
// As options and JSON spell it, and as the ending of a file's name.
const char *code_kind_name(CodeKind kind);
const char *code_kind_ending(CodeKind kind);
// Sets a bit for each kind in the list.
bool code_kinds_parse(const char *list, unsigned *chosen, Diag *diag);
