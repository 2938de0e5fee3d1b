// LLVM's offload binaries as containers. A device takes one image from all that a section holds, so
// the whole section is one container.
#include "container/editable.h"
#include "container/openmp_records.h"
#include "container/repack.h"

static CodeKind kind_of(const OffloadImage *image) {
    if (image->image_kind == OFFLOAD_IMAGE_BITCODE)
        return CODE_BITCODE;
    if (image->image_kind == OFFLOAD_IMAGE_PTX)
        return CODE_PTX;
    if (!elf_is_64bit_little_endian(image->image))
        return CODE_OTHER;
    uint16_t machine = elf_machine(image->image);
    return machine == EM_CUDA      ? CODE_CUBIN
           : machine == EM_AMDGPU  ? CODE_HSACO
           : machine_find(machine) ? CODE_CPU
                                   : CODE_OTHER;
}

void container_set_images(Arena *arena, Container *container, OffloadImages images) {
    *(OffloadImages *)container->parsed = images;
    container->codes.count = 0;
    vec_each (image, &images) {
        Code code = {.kind = kind_of(image),
                     .target = target_named(offload_target_name(image)),
                     .noun = "image",
                     .stored = image->image,
                     .parsed = image};
        code.is_unknown = code.kind == CODE_OTHER;
        if (code.kind == CODE_CUBIN)
            code.minor = read_u8(&(Reader){.bytes = code.stored}, EI_ABIVERSION);
        container_add_code(arena, container, code);
    }
}

static bool read_binaries(Arena *arena, Bytes bytes, size_t offset, Container *container,
                          Diag *diag) {
    container->bytes = read_rest(&(Reader){.bytes = bytes}, offset);
    unsigned version = offload_unknown_version(bytes);
    if (version) {
        container_set_unknown(arena, container, container->bytes,
                              arena_printf(arena, "offload binary version %u", version));
        return true;
    }
    OffloadImages images;
    if (!offload_read_all(arena, bytes, &images, diag))
        return false;
    container->parsed = arena_new(arena, OffloadImages);
    container_set_images(arena, container, images);
    return true;
}

// libomptarget takes no compression.
static bool write_part(Arena *arena, const Codes *codes, const Packing *packing, Part *part,
                       Diag *diag) {
    (void)packing, (void)diag;
    Buffer binary = {.arena = arena};
    part->code_offset = offload_write(&binary, codes->items[0]->parsed);
    part->bytes = buffer_bytes(&binary);
    return true;
}

static OpenmpRecords find_records(const Repack *repack) {
    return openmp_records_find(&repack->catalog->linked, repack->section,
                               repack->containers.items[0].container->codes.count);
}

static void survey(Arena *arena, Repack *repack, const Addresses *understood) {
    (void)arena, (void)understood;
    Packed *packed = repack->containers.items;
    packed->is_anchored = !container_images(packed->container) || !find_records(repack).images;
}

static void repoint(Arena *arena, Repack *repack, Editor *editor) {
    (void)arena;
    Packed *packed = repack->containers.items;
    if (packed->is_anchored)
        return;
    packed->address =
        openmp_replace_images(editor, repack->section, packed->contents, &packed->codes);
    openmp_records_set_images(editor, find_records(repack), &packed->codes);
}

const OffloadImages *container_images(const Container *container) {
    return container->format == &offload_format ? container->parsed : NULL;
}

const ContainerFormat offload_format = {
    .name = "offload",
    .title = "offload images",
    .owns_section = offload_is_section,
    .starts_file = offload_has_magic,
    .read = read_binaries,
    .chosen_by = CHOSEN_BY_POSITION,
    .write_part = write_part,
    .survey = survey,
    .repoint = repoint,
    .can_share_types = true,
};
