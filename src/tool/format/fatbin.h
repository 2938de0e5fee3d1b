// NVIDIA's fatbin container: the same device code for several GPUs, as cubins and PTX.
#pragma once

#include "abi/fatbin_wrapper.h"
#include "base/vec.h"
#include "format/arch.h"
#include "format/codec.h"

#define FATBIN_SECTION ".nv_fatbin"
#define FATBIN_RELOCATABLE_SECTION "__nv_relfatbin"
#define FATBIN_WRAPPER_SECTION ".nvFatBinSegment"

#define FATBIN_MAGIC 0xBA55ED50U

enum {
    FATBIN_ALIGNMENT = 8,
    FATBIN_HEAD_SIZE = 16,
    FATBIN_FIRST_SM_WITH_COMPAT_TAIL = 100,
};

enum {
    FATBIN_PTX = 1,
    FATBIN_CUBIN = 2,
    FATBIN_LTO_IR = 8,
    FATBIN_TILE_IR = 0x80,
    FATBIN_CONCATENATED = 0x100,
};

// An entry's fixed header, as stored.
typedef struct {
    uint16_t kind, version;
    uint32_t header_size; // with the tail
    uint64_t payload_size;
    uint32_t compressed_size;
    uint32_t options_offset;
    uint16_t code_minor, code_major;
    uint32_t sm;
    uint32_t identifier_offset, identifier_size;
    uint64_t flags;
    uint64_t opaque;
    uint64_t uncompressed_size;
} FatbinEntryHeader;

typedef struct FatbinEntry {
    FatbinEntryHeader header;
    Bytes tail;    // identifier and options; only partly understood, so always kept as it is
    Bytes payload; // as stored

    // A member of a concatenated entry has these in place of a payload (fatbin_concat.h).
    const struct FatbinEntry *group;
    uint32_t offset_in_group;
} FatbinEntry;

typedef VEC(FatbinEntry) FatbinEntries;

typedef struct {
    Bytes bytes; // the whole container, if it was read
    FatbinEntries entries;
} Fatbin;

typedef VEC(Fatbin) Fatbins;

bool fatbin_is_section(const char *name);
bool fatbin_has_magic(Bytes bytes);

// The version of the container at this offset, if it is one that fatweld cannot read; or 0.
// Such a container is taken to give its size where version 1 does, or else to fill the rest.
unsigned fatbin_unknown_version(Bytes bytes, size_t offset, Bytes *container);

// Reads containers that lie end to end, as in a section.
bool fatbin_read_all(Arena *arena, Bytes bytes, Fatbins *fatbins, Diag *diag);
// Reads the container at or after the offset, and moves the offset past it. When none is left, the
// fatbin's bytes are empty.
bool fatbin_read_next(Arena *arena, Bytes bytes, size_t *offset, Fatbin *fatbin, Diag *diag);
Bytes fatbin_write(Arena *arena, const Fatbin *fatbin);

// For writing a container in parts: first its head, then each entry's head and payload.
Bytes fatbin_head(Arena *arena, uint64_t entries_size);
Bytes fatbin_entry_head(Arena *arena, const FatbinEntry *entry);

// Where fatbin_write puts the payload of one of the entries.
uint64_t fatbin_payload_offset(const Fatbin *fatbin, const FatbinEntry *entry);

Arch fatbin_entry_arch(const FatbinEntry *entry);
Codec fatbin_entry_codec(const FatbinEntry *entry);
// The ptxas options that a PTX entry carries.
Bytes fatbin_entry_options(Arena *arena, const FatbinEntry *entry);
// The source file, which only builds with line information record; or "".
const char *fatbin_entry_source(Arena *arena, const FatbinEntry *entry);
// For messages: "sm_90 cubin".
const char *fatbin_entry_name(Arena *arena, const FatbinEntry *entry);

bool fatbin_entry_is_readable(const FatbinEntry *entry);
// PTX comes back without its final NUL, and a cubin without padding.
bool fatbin_entry_decode(Arena *arena, const FatbinEntry *entry, Bytes *code, Diag *diag);
// Replaces the entry's payload with this code, compressed.
bool fatbin_entry_pack(Arena *arena, FatbinEntry *entry, Bytes code, const Packing *packing,
                       Diag *diag);
// Like fatbin_entry_pack, at the codec's default level.
bool fatbin_entry_set_code(Arena *arena, FatbinEntry *entry, Bytes code, Codec codec, Diag *diag);

// An entry that has no tail and no code yet.
FatbinEntry fatbin_entry_new(uint16_t kind, Arch arch, unsigned major, unsigned minor);

bool fatbin_add_ptx(Arena *arena, Fatbin *fatbin, Arch arch, Bytes ptx, Codec codec, Diag *diag);
bool fatbin_add_cubin(Arena *arena, Fatbin *fatbin, Arch arch, Bytes cubin, Codec codec,
                      Diag *diag);
