// A relocatable object being made or edited. Sections and symbols keep their numbers, because
// groups, relocations and address-significance tables refer to them.
#pragma once

#include "elf/machine.h"
#include "format/elf.h"

typedef struct Object Object;

typedef struct {
    const char *name;
    size_t section; // SHN_UNDEF for a reference
    uint64_t value, size;
    bool is_weak, is_hidden;
} ObjectSymbol;

Object *object_new(Arena *arena, const Machine *machine);
// The file's bytes must outlive the object. They are copied only where they change.
Object *object_from(Arena *arena, const ElfFile *file);

const Machine *object_machine(const Object *object);

size_t object_add_section(Object *object, const char *name, uint32_t type, uint64_t flags,
                          uint64_t alignment);
void object_rename_section(Object *object, size_t section, const char *name);
// Keeps the section through --gc-sections.
void object_retain_section(Object *object, size_t section);
// These two stay valid as long as the object.
Elf64_Shdr *object_section_header(Object *object, size_t section);
Buffer *object_section_contents(Object *object, size_t section);

// Adds a global symbol to an object that has a symbol table, and returns its number.
// A name that was added before keeps its number and its first description.
uint32_t object_add_symbol(Object *object, ObjectSymbol symbol);
// For sections that were added here.
void object_add_relocation(Object *object, size_t section, uint64_t offset, uint32_t type,
                           uint32_t symbol, int64_t addend);

// Replaces a range of a data section, and moves the symbols and addends that point past it.
void object_splice(Object *object, size_t section, uint64_t offset, uint64_t old_size, Bytes bytes);

Bytes object_write(Arena *arena, Object *object);
