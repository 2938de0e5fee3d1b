#include "device/units.h"

#include "base/file.h"
#include "format/cubin.h"
#include "format/fatbin.h"

const OffloadImage *device_choose_bitcode(const OffloadImages *images, Arch target) {
    const OffloadImage *best = NULL;
    Arch best_arch = {0};
    vec_each (image, images) {
        Arch arch;
        if (image->image_kind != OFFLOAD_IMAGE_BITCODE ||
            !arch_parse(offload_property(image, "arch"), &arch) ||
            (target.sm && !arch_compiles_for(arch, target)))
            continue;
        if (!best || arch_equal(arch, target) ||
            (target.sm ? arch.sm > best_arch.sm : arch.sm < best_arch.sm)) {
            best = image;
            best_arch = arch;
        }
    }
    return best;
}

static bool find_in_offload(Arena *arena, Bytes bytes, Arch target, Bytes *code, Diag *diag) {
    OffloadImages images;
    if (!offload_read_all(arena, bytes, &images, diag))
        return false;
    const OffloadImage *image = device_choose_bitcode(&images, target);
    if (!image && device_choose_bitcode(&images, (Arch){0}))
        return fail(diag, "it holds bitcode only for GPUs newer than %s; choose another --arch",
                    arch_name(arena, target));
    if (!image)
        return fail(diag, "it holds no NVPTX bitcode; compile with clang -fgpu-rdc -foffload-lto, "
                          "or flang --offload-device-only -emit-llvm");
    *code = image->image;
    return true;
}

static bool find_in_object(Arena *arena, Bytes bytes, Arch target, Bytes *code, Diag *diag) {
    ElfFile elf;
    if (!elf_read(arena, bytes, &elf, diag))
        return false;
    const ElfSection *offload = elf_section_named(&elf, OFFLOAD_SECTION);
    if (offload)
        return find_in_offload(arena, offload->bytes, target, code, diag);
    return fail(diag, "it holds no device bitcode; compile with clang -fgpu-rdc -foffload-lto");
}

static bool find_code(Arena *arena, Bytes bytes, Arch target, Bytes *code, Diag *diag) {
    *code = bytes;
    if (!bytes.size)
        return fail(diag, "the file is empty");
    if (cubin_has_magic(bytes))
        return fail(diag, "a cubin is finished code; give the bitcode or PTX that it came from");
    if (bytes_start_with(bytes, ELFMAG))
        return find_in_object(arena, bytes, target, code, diag);
    return !offload_has_magic(bytes) || find_in_offload(arena, bytes, target, code, diag);
}

bool device_read_unit(Arena *arena, const char *path, Arch target, DeviceUnit *unit, Diag *diag) {
    Bytes bytes;
    unit->name = path;
    return file_read(arena, path, &bytes, diag) &&
           (find_code(arena, bytes, target, &unit->code, diag) || fail_in(diag, path));
}
