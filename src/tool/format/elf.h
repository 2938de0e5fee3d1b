// A checked view of a 64-bit little-endian ELF file in memory: a host file or a device image.
// Once it has been read, every section's bytes and every name are known to lie inside the file.
#pragma once

#include "base/bytes.h"
#include "base/diag.h"
#include "base/vec.h"

#include <elf.h>

typedef struct {
    const char *name;
    Elf64_Shdr header;
    Bytes bytes; // empty for SHT_NOBITS and its like
} ElfSection;

typedef struct {
    Bytes bytes;
    Elf64_Ehdr header;
    size_t names_index; // of the section that holds section names
    VEC(ElfSection) sections;
} ElfFile;

typedef struct {
    const char *name;
    Elf64_Sym raw;
    const ElfSection *section; // null if undefined, absolute or common
} ElfSymbol;

typedef VEC(ElfSymbol) ElfSymbols;

typedef struct {
    uint64_t offset;
    uint32_t type, symbol;
    int64_t addend;         // 0 in a table without addends
    uint64_t record_offset; // of the record itself, in the file
} ElfRelocation;

typedef VEC(ElfRelocation) ElfRelocations;

typedef struct {
    const ElfSection *section;
    uint32_t type;
    Bytes name, contents;
} ElfNote;

typedef VEC(ElfNote) ElfNotes;
typedef VEC(Elf64_Phdr) ElfSegments;
typedef VEC(Elf64_Dyn) ElfTags;

bool elf_is_64bit_little_endian(Bytes bytes);
uint16_t elf_type(Bytes bytes);
uint16_t elf_machine(Bytes bytes);

// The string tables that name a file's sections and its symbols. LLVM's objects have one for both.
// For a linked file, the symbols are the dynamic ones.
typedef struct {
    Bytes of_sections, of_symbols;
} ElfNames;

// Finds the string tables without reading every section header. False if the file seems damaged.
bool elf_peek_names(Bytes bytes, ElfNames *names);

bool elf_read(Arena *arena, Bytes bytes, ElfFile *file, Diag *diag);

// The file's own bytes, up to the end of its last table or section. A file that is embedded in
// another has unrelated bytes after that.
Bytes elf_extent(const ElfFile *file);

// These return null if there is no such section.
const ElfSection *elf_section_at(const ElfFile *file, uint64_t index);
const ElfSection *elf_section_named(const ElfFile *file, const char *name);
const ElfSection *elf_section_of_type(const ElfFile *file, uint32_t type);

size_t elf_section_index(const ElfFile *file, const ElfSection *section);

bool elf_read_segments(Arena *arena, const ElfFile *file, ElfSegments *segments, Diag *diag);

// The entries of the dynamic section, in order, up to DT_NULL.
ElfTags elf_read_tags(Arena *arena, const ElfFile *file);

// The notes of all sections. A damaged note ends its section's, since linkers and loaders accept
// a file that has one.
ElfNotes elf_read_notes(Arena *arena, const ElfFile *file);

// A null table has no symbols.
bool elf_read_symbols(Arena *arena, const ElfFile *file, const ElfSection *table,
                      ElfSymbols *symbols, Diag *diag);
// Reads .symtab, or .dynsym where the file is stripped.
bool elf_read_all_symbols(Arena *arena, const ElfFile *file, ElfSymbols *symbols, Diag *diag);

// Any section type but SHT_REL is taken to have addends. Symbol numbers are checked.
bool elf_read_relocations(Arena *arena, const ElfSection *table, size_t symbol_count,
                          ElfRelocations *relocations, Diag *diag);
