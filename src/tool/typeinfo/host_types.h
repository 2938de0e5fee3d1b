// The type info of which the host has a copy.
#pragma once

#include "base/map.h"
#include "format/elf.h"

typedef struct {
    const char *symbol;
    uint64_t size;
    bool is_own;       // defined in the file being made, not in a library that it uses
    uint64_t address;  // if it is, and the file is linked
    bool is_extension; // the descriptor of a type that has a parent
} HostObject;

// Starts as {0}.
typedef struct {
    VEC(HostObject *) objects;
    Map by_portable_name;
    bool is_polymorphic; // some type has a parent or bindings
} HostTypes;

// nvcc and clang leave a zeroed stand-in on the host for each device variable. Those do not count.
bool defines_type_info(const ElfSymbol *symbol);

bool defines_extension(const ElfSymbol *symbol);

void host_types_add(Arena *arena, HostTypes *types, HostObject object);
const HostObject *host_types_find(const HostTypes *types, const char *device_symbol);
