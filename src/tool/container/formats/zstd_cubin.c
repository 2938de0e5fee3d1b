// Cubins that are each compressed as a bare zstd frame, as cuBLASLt keeps hundreds among its data.
// The program expands the one that it wants, so together they make one container.
//
// Listing one expands only its ELF header. That gives the GPU's number but not a suffix such as
// `a`, so fatweld does not say which GPUs would take it.
#include "container/format.h"
#include "format/cubin.h"
#include "format/cubin_target.h"

static bool read_start(Arena *arena, Bytes bytes, ZstdFrame *frame, Elf64_Ehdr *header) {
    Bytes start;
    if (!codec_measure_zstd_frame(bytes, frame) ||
        !codec_decode_part(arena, CODEC_ZSTD, frame->packed, 0, sizeof *header, &start,
                           &(Diag){.arena = arena}))
        return false;
    read_into(&(Reader){.bytes = start}, 0, header, sizeof *header);
    return cubin_has_magic(start);
}

static bool starts_file(Bytes bytes) {
    SCOPED_ARENA(arena);
    return read_start(&arena, bytes, &(ZstdFrame){0}, &(Elf64_Ehdr){0});
}

// A frame that was written from a pipe does not state its size. A cubin ends with its headers.
static uint64_t size_by_headers(const Elf64_Ehdr *header) {
    uint64_t sections_end = header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr),
             segments_end = header->e_phoff + header->e_phnum * sizeof(Elf64_Phdr);
    return sections_end > segments_end ? sections_end : segments_end;
}

static bool read_frame(Arena *arena, Bytes bytes, size_t offset, Container *container, Diag *diag) {
    SCOPED_ARENA(temporary);
    ZstdFrame frame;
    ElfFile elf = {0};
    if (!read_start(&temporary, read_rest(&(Reader){.bytes = bytes}, offset), &frame, &elf.header))
        return fail(diag, "what follows at offset %zu is no cubin in a zstd frame", offset);
    container->bytes = frame.packed;
    container->is_piece = true;
    Arch arch = cubin_target(&elf);
    container_add_code(arena, container,
                       (Code){.kind = CODE_CUBIN,
                              .target = target_of_arch(arena, arch),
                              .is_unknown = !arch.sm,
                              .minor = elf.header.e_ident[EI_ABIVERSION],
                              .codec = CODEC_ZSTD,
                              .stored = frame.packed,
                              .size = frame.size ? frame.size : size_by_headers(&elf.header)});
    return true;
}

static bool decode(Arena *arena, const Code *code, Bytes *bytes, Diag *diag) {
    return codec_decode_part(arena, CODEC_ZSTD, code->stored, 0, code->size, bytes, diag);
}

const ContainerFormat zstd_cubin_format = {
    .name = "zstd-cubin",
    .title = "cubins in bare zstd frames",
    .starts_file = starts_file,
    .signatures = {ZSTD_FRAME_START},
    .read = read_frame,
    .decode = decode,
};
