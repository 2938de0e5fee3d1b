// Code objects for AMD GPUs that no bundle holds: .hsaco and .co files, as rocBLAS ships them, or
// byte arrays. The program chooses among all that it has, so they make one container.
#include "container/format.h"

#include <string.h>

#define TRIPLE "amdgcn-amd-amdhsa--"

static bool starts_file(Bytes bytes) {
    return elf_is_64bit_little_endian(bytes) && elf_machine(bytes) == EM_AMDGPU;
}

// The name that follows the triple in a note's metadata; or null.
static const char *target_in(Arena *arena, Bytes metadata) {
    const uint8_t *found = bytes_find(metadata, TRIPLE, strlen(TRIPLE));
    if (!found)
        return NULL;
    Reader reader = {.bytes = metadata};
    size_t start = (size_t)(found - metadata.data) + strlen(TRIPLE), end = start;
    while (read_u8(&reader, end) > ' ' && read_u8(&reader, end) <= 'z')
        end++;
    return bytes_to_string(arena, read_slice(&reader, start, end - start));
}

// Code objects name their target from version 4 on. Null for older ones.
static const char *find_target(Arena *arena, const ElfFile *elf) {
    SCOPED_ARENA(temporary);
    ElfNotes notes = elf_read_notes(&temporary, elf);
    vec_each (note, &notes) {
        const char *target = target_in(arena, note->contents);
        if (target)
            return target;
    }
    return NULL;
}

static bool read_object(Arena *arena, Bytes bytes, size_t offset, Container *container,
                        Diag *diag) {
    SCOPED_ARENA(temporary);
    Bytes rest = read_rest(&(Reader){.bytes = bytes}, offset);
    ElfFile elf;
    if (!starts_file(rest))
        return fail(diag, "not a code object");
    if (!elf_read(&temporary, rest, &elf, diag))
        return false;
    container->bytes = container->section ? elf_extent(&elf) : rest;
    container->is_piece = true;
    const char *target = find_target(arena, &elf);
    container_add_code(arena, container,
                       (Code){.kind = CODE_HSACO,
                              .target = target_named(target ? target : "amdgcn"),
                              .is_unknown = !target,
                              .stored = container->bytes});
    return true;
}

const ContainerFormat hsaco_format = {
    .name = "hsaco",
    .title = "bare AMD code objects",
    .starts_file = starts_file,
    .signatures = {ELFMAG},
    .read = read_object,
};
