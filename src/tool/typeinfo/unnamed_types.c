// Finds the descriptors of a stripped file by their layout, and pairs them with the device's.
// A descriptor holds its type's name but not its module's, so the size and the components count
// too.
#include "abi/descriptor_layout.h"
#include "typeinfo/image.h"
#include "typeinfo/linked_types.h"
#include "typeinfo/privacy.h"

#include <inttypes.h>
#include <string.h>

// flang leaves the two tables of bindings of an abstract type undefined, so they do not count.
static bool looks_like_descriptor(Bytes bytes) {
    static const size_t embedded[] = {DESCRIPTOR_NAME,       DESCRIPTOR_TEMPLATE,
                                      DESCRIPTOR_KINDS,      DESCRIPTOR_LENGTHS,
                                      DESCRIPTOR_COMPONENTS, DESCRIPTOR_PROCEDURE_POINTERS};
    Reader reader = {.bytes = bytes};
    for (size_t i = 0; i < COUNT_OF(embedded); i++)
        if (!c_descriptor_has_known_version(
                read_u32(&reader, embedded[i] + C_DESCRIPTOR_VERSION_FIELD)))
            return false;
    return read_u64(&reader, DESCRIPTOR_COMPONENTS + C_DESCRIPTOR_LENGTH) == COMPONENT_SIZE &&
           read_u64(&reader, DESCRIPTOR_TEMPLATE + C_DESCRIPTOR_LENGTH) == DESCRIPTOR_SIZE;
}

static const char *shape_of(Arena *arena, Bytes descriptor, Bytes kinds, Bytes components,
                            Strings *names) {
    Buffer shape = {.arena = arena};
    Reader reader = {.bytes = components}, kind_values = {.bytes = kinds};
    strings_sort(names);
    buffer_printf(&shape, "%" PRIu64 " %s",
                  read_u64(&(Reader){.bytes = descriptor}, DESCRIPTOR_TYPE_SIZE),
                  strings_join(arena, names, ","));
    for (size_t at = 0; at < kinds.size; at += sizeof(uint64_t))
        buffer_printf(&shape, " k%" PRIu64, read_u64(&kind_values, at));
    for (size_t at = 0; at < components.size; at += COMPONENT_SIZE)
        buffer_printf(&shape, " %" PRIx32 "@%" PRIu64, read_u32(&reader, at + COMPONENT_ATTRIBUTES),
                      read_u64(&reader, at + COMPONENT_OFFSET));
    return buffer_text(&shape);
}

static Bytes host_array(const Linked *file, uint64_t c_descriptor, size_t item_size) {
    return linked_bytes(file, linked_target(file, c_descriptor),
                        (uint32_t)linked_word(file, c_descriptor + C_DESCRIPTOR_EXTENT) *
                            item_size);
}

static UnnamedType read_host_type(Arena *arena, const Linked *file, uint64_t address) {
    Bytes components = host_array(file, address + DESCRIPTOR_COMPONENTS, COMPONENT_SIZE);
    uint64_t first = linked_target(file, address + DESCRIPTOR_COMPONENTS);
    Strings names = {0};
    for (size_t at = 0; at < components.size; at += COMPONENT_SIZE)
        vec_push(arena, &names, linked_type_text(arena, file, first + at + COMPONENT_NAME));
    // An instance of a type with kind parameters may leave its name to its template.
    uint64_t template = linked_target(file, address + DESCRIPTOR_TEMPLATE);
    return (UnnamedType){
        address, template,
        linked_type_text(arena, file, (template ? template : address) + DESCRIPTOR_NAME),
        shape_of(arena, linked_bytes(file, address, DESCRIPTOR_SIZE),
                 host_array(file, address + DESCRIPTOR_KINDS, sizeof(uint64_t)), components,
                 &names),
        NULL};
}

static void scan_for(Arena *arena, const Catalog *catalog, const ElfSection *section,
                     uint32_t version, const Addresses *named, LinkedTypes *types) {
    const Linked *file = &catalog->linked;
    for (size_t at = 0; file_find_u32(&catalog->file, section->bytes, version, &at); at++) {
        uint64_t address =
            section->header.sh_addr + at - C_DESCRIPTOR_VERSION_FIELD - DESCRIPTOR_NAME;
        if (!looks_like_descriptor(linked_bytes(file, address, DESCRIPTOR_SIZE)) ||
            addresses_contain(named, address))
            continue;
        vec_push(arena, &types->unnamed, read_host_type(arena, file, address));
        if (linked_target(file, address + DESCRIPTOR_BINDINGS))
            types->has_bindings = types->lacks_procedure_names = true;
        types->host.is_polymorphic |= types->has_bindings || linked_type_parent(file, address);
    }
}

void linked_types_scan(Arena *arena, const Catalog *catalog, const ElfSection *section,
                       const Addresses *named, LinkedTypes *types) {
    scan_for(arena, catalog, section, C_DESCRIPTOR_VERSION, named, types);
    scan_for(arena, catalog, section, C_DESCRIPTOR_VERSION_OF_FLANG_19, named, types);
}

// What follows the infix in the name of a piece of type info, if it has that infix.
static const char *after_infix(Arena *arena, const Node *node, const char *infix) {
    return text_after_first(portable_name(arena, node->name), arena_printf(arena, "EX%sX", infix));
}

// The device descriptor's size and components, as text to compare with the host's. Null where the
// device's copy is only a blank.
static const char *device_shape(Arena *arena, const Node *descriptor) {
    if (!looks_like_descriptor(descriptor->contents))
        return NULL;
    Bytes components = {0}, kinds = {0};
    Strings names = {0};
    vec_each (part, &descriptor->references) {
        if (after_infix(arena, *part, "kp"))
            kinds = (*part)->contents;
        if (!after_infix(arena, *part, "c"))
            continue;
        components = (*part)->contents;
        vec_each (target, &(*part)->references)
            if (after_infix(arena, *target, "n"))
                strings_add_new(arena, &names, after_infix(arena, *target, "n"));
    }
    return shape_of(arena, descriptor->contents, kinds, components, &names);
}

static bool is_ambiguous(Arena *arena, const char *descriptor, const Strings *candidates,
                         Diag *diag) {
    return fail(diag,
                "its symbols are stripped, and the device's %s cannot be told from its layout: it "
                "fits %s; use a copy that is not stripped",
                fortran_type_name(arena, descriptor), strings_join(arena, candidates, " and "));
}

// A type with kind parameters has a template, which no scan finds: most of it is undefined.
// It is the one descriptor that others point at directly.
static const Node *first_descriptor(const Nodes *nodes) {
    vec_each (node, nodes)
        if ((*node)->type_info == TYPE_INFO_DESCRIPTOR)
            return *node;
    return NULL;
}

static const char *add_host_type(Arena *arena, LinkedTypes *types, const Node *descriptor,
                                 uint64_t address) {
    const char *symbol = arena_printf(arena, "%s", descriptor->name);
    host_types_add(arena, &types->host,
                   (HostObject){symbol, DESCRIPTOR_SIZE, true, .address = address});
    return symbol;
}

static bool match_descriptor(Arena *arena, const Node *descriptor, LinkedTypes *types, Diag *diag) {
    SCOPED_ARENA(temporary);
    const char *rest = after_infix(&temporary, descriptor, "dt"),
               *shape = device_shape(&temporary, descriptor);
    const char *name = arena_strndup(&temporary, rest, strcspn(rest, "X"));
    Strings candidates = {0};
    UnnamedType *match = NULL;
    vec_each (type, &types->unnamed) {
        if (!text_equal(type->name, name) || (shape && !text_equal(type->shape, shape)))
            continue;
        match = type;
        vec_push(&temporary, &candidates,
                 arena_printf(&temporary, "the %s at %#" PRIx64 "%s%s", name, type->address,
                              type->match ? ", which also fits " : "",
                              type->match ? fortran_type_name(&temporary, type->match) : ""));
    }
    if (!match)
        return true;
    if (candidates.count > 1 || match->match)
        return is_ambiguous(&temporary, descriptor->name, &candidates, diag);
    match->match = add_host_type(arena, types, descriptor, match->address);
    if (match->template && first_descriptor(&descriptor->references))
        add_host_type(arena, types, first_descriptor(&descriptor->references), match->template);
    return true;
}

static bool match_code(Arena *arena, const Catalog *catalog, const Container *container,
                       const Code *code, LinkedTypes *types, Diag *diag) {
    SCOPED_ARENA(temporary);
    Bytes bytes;
    if (!code_decode(&temporary, catalog, container, code, &bytes, diag))
        return false;
    if (!may_name_descriptor(bytes) || !image_is_readable(bytes))
        return true;
    Image image;
    if (!image_read(&temporary, bytes, &image, diag))
        return fail_in(diag, code_place(&temporary, catalog, container, code));
    privacy_decide(&image.graph, &(ShareRules){.mode = SHARE_ALL});
    vec_each (node, &image.graph.nodes)
        if ((*node)->type_info == TYPE_INFO_DESCRIPTOR && (*node)->is_used &&
            !first_descriptor(&(*node)->referrers) &&
            !host_types_find(&types->host, (*node)->name) &&
            !match_descriptor(arena, *node, types, diag))
            return fail_in(diag, catalog->name);
    return true;
}

bool linked_types_match(Arena *arena, const Catalog *catalog, LinkedTypes *types, Diag *diag) {
    vec_each (container, &catalog->containers)
        vec_each (code, &(*container)->codes)
            if (types->unnamed.count && !code->is_opaque &&
                !match_code(arena, catalog, *container, code, types, diag))
                return false;
    return true;
}
