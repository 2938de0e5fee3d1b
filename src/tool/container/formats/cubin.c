// Cubins that no fatbin holds: a .cubin file, or byte arrays that the program hands to the driver
// itself. It chooses among all that it has, so they make one container.
#include "format/cubin.h"
#include "container/format.h"
#include "format/cubin_target.h"

static bool read_cubin(Arena *arena, Bytes bytes, size_t offset, Container *container, Diag *diag) {
    Bytes rest = read_rest(&(Reader){.bytes = bytes}, offset);
    if (!cubin_has_magic(rest))
        return fail(diag, "damaged cubin: something else follows it at offset %zu; rebuild it",
                    offset);
    SCOPED_ARENA(temporary);
    ElfFile elf;
    if (!elf_read(&temporary, rest, &elf, diag))
        return false;
    container->bytes = container->section ? elf_extent(&elf) : rest;
    container->is_piece = true;
    Arch arch = cubin_target(&elf);
    container_add_code(arena, container,
                       (Code){.kind = CODE_CUBIN,
                              .target = target_of_arch(arena, arch),
                              .is_unknown = !arch.sm,
                              .minor = elf.header.e_ident[EI_ABIVERSION],
                              .stored = container->bytes});
    return true;
}

const ContainerFormat cubin_format = {
    .name = "cubin",
    .title = "bare cubins",
    .starts_file = cubin_has_magic,
    .signatures = {ELFMAG},
    .read = read_cubin,
    .chosen_by = CHOSEN_BY_NEAREST_TARGET,
};
