// A file of LLVM bitcode for a GPU, as NVSHMEM ships for compilers to link.
#include "format/bitcode.h"
#include "container/format.h"

static bool read_gpu_target(Arena *arena, Bytes bytes, BitcodeTarget *target) {
    return bitcode_read_target(arena, bytes, target) &&
           (text_starts_with(target->triple, "nvptx") ||
            text_starts_with(target->triple, "amdgcn"));
}

static bool starts_file(Bytes bytes) {
    SCOPED_ARENA(arena);
    return read_gpu_target(&arena, bytes, &(BitcodeTarget){0});
}

static bool read_file(Arena *arena, Bytes bytes, size_t offset, Container *container, Diag *diag) {
    container->bytes = read_rest(&(Reader){.bytes = bytes}, offset);
    BitcodeTarget target;
    if (!read_gpu_target(arena, container->bytes, &target))
        return fail(diag, "not bitcode for a GPU");
    // A library such as libdevice names no GPU and serves any, so no GPU is held against it.
    Arch arch;
    bool names_gpu = target.processor && arch_parse(target.processor, &arch);
    Target any = {.name = arena_strndup(arena, target.triple, strcspn(target.triple, "-"))};
    container_add_code(arena, container,
                       (Code){.kind = CODE_BITCODE,
                              .target = names_gpu ? target_of_arch(arena, arch) : any,
                              .stored = container->bytes});
    return true;
}

const ContainerFormat bitcode_format = {
    .name = "bitcode",
    .title = "bitcode files",
    .starts_file = starts_file,
    .read = read_file,
    .chosen_by = CHOSEN_BY_NEAREST_TARGET,
};
