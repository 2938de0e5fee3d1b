// A checked view of an executable or a shared library: its segments, and where its pointers point.
#pragma once

#include "base/file.h"
#include "base/map.h"
#include "elf/machine.h"
#include "format/elf.h"

// Device code that has been replaced, and is kept only for references that could not be changed.
#define SUPERSEDED_SECTION ".fatweld.superseded"

// A dynamic symbol plus an offset. With no symbol, the offset is an address in this file.
typedef struct {
    uint32_t symbol;
    uint64_t offset;
} Pointer;

// A word that the loader fills in with an address.
typedef struct {
    uint64_t address;
    Pointer pointer;
    uint16_t type;
    uint16_t table;  // the section that holds its record; 0 if it is packed
    uint32_t record; // a number in that table
} RelocatedWord;

typedef VEC(uint64_t) Addresses;

typedef struct {
    ElfFile elf;
    const Machine *machine;
    ElfSegments segments;
    const ElfSection *dynamic; // or null
    ElfTags tags;
    ElfSymbols dynamic_symbols;
    Map dynamic_by_name;
    ElfSymbols symbols;       // .symtab, if it is not stripped
    VEC(RelocatedWord) words; // by address
    bool is_position_independent;
    bool is_library;
    bool is_static; // it can import nothing
} Linked;

void addresses_sort(Addresses *addresses);
bool addresses_contain(const Addresses *sorted, uint64_t address);

bool linked_has_magic(Bytes bytes);
bool linked_read(Arena *arena, Bytes bytes, Linked *file, Diag *diag);

// 0 if there is no such tag.
uint64_t linked_tag(const Linked *file, int64_t tag);

// Whether the section has bytes in the file, and the loader maps them.
bool linked_is_loaded(const ElfSection *section);
// Null, or empty, where the address is in no such section.
const ElfSection *linked_section_at(const Linked *file, uint64_t address);
Bytes linked_bytes(const Linked *file, uint64_t address, uint64_t size);
// These give 0 or "" where the address is in no loaded section.
uint64_t linked_word(const Linked *file, uint64_t address);
const char *linked_string(const Linked *file, uint64_t address);

// The address of bytes that lie in a section.
uint64_t linked_address_of(const ElfSection *section, const uint8_t *place);

const RelocatedWord *linked_relocated_word(const Linked *file, uint64_t address);
Pointer linked_pointer(const Linked *file, uint64_t address);
// Where the word at this address points if no other file interposes. 0 if it points outside.
uint64_t linked_target(const Linked *file, uint64_t address);

// The addresses of the words that point into a range. In a file with fixed addresses, that is each
// aligned word of data with such a value.
Addresses linked_pointers_into(Arena *arena, const Linked *file, uint64_t start, uint64_t size);

// Reads the instructions that start from `at` up to `end`.
typedef void CodeVisitor(void *context, const ElfSection *code, size_t at, size_t end);
// Visits all code a piece at a time, and gives each piece's memory back.
void linked_walk_code(const Linked *file, const MappedFile *source, CodeVisitor *visit,
                      void *context);

// A definition from either symbol table, or null. The zeroed stand-ins in .bss come last.
const ElfSymbol *linked_definition(const Linked *file, const char *name);
// The number of a dynamic symbol, defined or not; or 0.
uint32_t linked_dynamic_symbol(const Linked *file, const char *name);

bool linked_is_device_section(const ElfSection *section);
// Whether it holds the host's variables or constants.
bool linked_holds_data(const ElfSection *section);
