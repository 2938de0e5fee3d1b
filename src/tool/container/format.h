// What fatweld needs from a container format. Each format is one file in formats/, which defines
// NAME_format, and one line in the list below. Whatever a format leaves null, it does not support.
#pragma once

#include "container/container.h"
#include "elf/editor.h"

// Where two formats could claim the same bytes, the earlier in this list gets them.
#define CONTAINER_FORMATS(X)                                                                       \
    X(fatbin)                                                                                      \
    X(offload)                                                                                     \
    X(hip_bundle)                                                                                  \
    X(cubin)                                                                                       \
    X(hsaco)                                                                                       \
    X(gcc_offload)                                                                                 \
    X(zstd_cubin)                                                                                  \
    X(bitcode)                                                                                     \
    X(ptx)                                                                                         \
    X(unknown)

// How an NVIDIA GPU comes by one of several codes that it could run.
typedef enum {
    CHOSEN_BY_UNKNOWN_RULE,
    CHOSEN_BY_NEAREST_TARGET, // as the driver does
    CHOSEN_BY_POSITION,       // as libomptarget does: the first that fits
} ChosenBy;

// A container is written as a head and then parts. A part holds one code, or several concatenated.
typedef struct {
    Bytes bytes;
    uint64_t code_offset; // of a single code's own bytes
} Part;

typedef struct Repack Repack;

struct ContainerFormat {
    const char *name;  // in JSON
    const char *title; // in messages, as a plural

    // Find: in sections of its own, as a whole file, and among ordinary data.
    bool (*owns_section)(const char *name);
    bool (*starts_file)(Bytes bytes);
    const char *signatures[2]; // what one may start with: four bytes or more, none of them zero

    // List: reads the container at the offset, and sets its bytes and codes. The caller has already
    // set its format, member and section.
    bool (*read)(Arena *arena, Bytes bytes, size_t offset, Container *container, Diag *diag);

    // Decode. Without this, codes are as they are stored.
    bool (*decode)(Arena *arena, const Code *code, Bytes *bytes, Diag *diag);

    // Choose: which of several codes a GPU takes.
    ChosenBy chosen_by;

    // Write. Codes with the same group number, other than 0, may share a part.
    Bytes (*write_head)(Arena *arena, uint64_t parts_size);
    bool (*write_part)(Arena *arena, const Codes *codes, const Packing *packing, Part *part,
                       Diag *diag);
    // The least that every other GPU passes over as it does this cubin.
    bool (*write_stand_in)(Arena *arena, const Code *cubin, Part *part, Diag *diag);
    unsigned (*group_number)(const Code *code);
    bool can_compress;

    // Repoint: in a linked file, find what refers to the containers, and correct it once they have
    // moved. These are behind repack_survey and repack_apply.
    void (*survey)(Arena *arena, Repack *repack, const Addresses *understood);
    void (*repoint)(Arena *arena, Repack *repack, Editor *editor);

    // Whether a link or a retrofit can give its code the host's types.
    bool can_share_types;
};

#define DECLARE_FORMAT(name) extern const ContainerFormat name##_format;
CONTAINER_FORMATS(DECLARE_FORMAT)

// For the formats' own use.

// Fills in the code's format, and the sizes that follow from its stored bytes.
void container_add_code(Arena *arena, Container *container, Code code);
// For codes that were compressed as one: divides the stored bytes among those from `first` on, in
// proportion to their decoded sizes.
void container_share_stored_size(Container *container, size_t first);
// Takes the container to be of an unknown version. It gets a single code with this name, such as
// "fatbin version 2".
void container_set_unknown(Arena *arena, Container *container, Bytes bytes, const char *name);
