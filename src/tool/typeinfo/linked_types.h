// The type info of a linked file: by its symbols, and where those are gone by its layout.
#pragma once

#include "container/catalog.h"
#include "typeinfo/host_bindings.h"

typedef struct {
    uint64_t address;
    uint64_t template; // of a type with kind parameters, or 0
    const char *name;  // without its module
    const char *shape; // its size and components, as text to compare
    const char *match; // the device's symbol for it, once that is found
} UnnamedType;

typedef struct {
    HostTypes host;
    HostBindings bindings;
    VEC(UnnamedType) unnamed;
    bool has_bindings;
    bool lacks_procedure_names;
} LinkedTypes;

LinkedTypes linked_types_read(Arena *arena, const Catalog *catalog);
bool linked_types_exist(const LinkedTypes *types);

// Gives each unnamed type the symbol of the device's descriptor that is like it, and makes it a
// host type. Fails, listing the candidates, where there is more than one way to do that.
bool linked_types_match(Arena *arena, const Catalog *catalog, LinkedTypes *types, Diag *diag);

// The string that an embedded C descriptor describes.
const char *linked_type_text(Arena *arena, const Linked *file, uint64_t c_descriptor);
// The address of a descriptor's parent, or 0.
uint64_t linked_type_parent(const Linked *file, uint64_t descriptor);

// For linked_types_read: the descriptors in a section that no symbol names.
void linked_types_scan(Arena *arena, const Catalog *catalog, const ElfSection *section,
                       const Addresses *named, LinkedTypes *types);
