#include "device/units.h"

#include "base/file.h"
#include "format/cubin.h"
#include "format/fatbin.h"

typedef struct {
    Arch target, best_arch;
    const void *best;
} Choice;

static void consider(Choice *choice, const void *candidate, Arch arch) {
    Arch target = choice->target;
    if (target.sm && !arch_compiles_for(arch, target))
        return;
    if (!choice->best || arch_equal(arch, target) ||
        (target.sm ? arch.sm > choice->best_arch.sm : arch.sm < choice->best_arch.sm)) {
        choice->best = candidate;
        choice->best_arch = arch;
    }
}

const OffloadImage *device_choose_bitcode(const OffloadImages *images, Arch target) {
    Choice choice = {.target = target};
    vec_each (image, images) {
        Arch arch;
        if (image->image_kind == OFFLOAD_IMAGE_BITCODE &&
            arch_parse(offload_property(image, "arch"), &arch))
            consider(&choice, image, arch);
    }
    return choice.best;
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

static bool is_lto_ir(Diag *diag) {
    return fail(diag, "it holds nvcc's LTO IR, which is not LLVM bitcode and which only NVIDIA's "
                      "tools can read; compile it to PTX instead");
}

static bool find_in_fatbins(Arena *arena, Bytes bytes, Arch target, Bytes *code, Diag *diag) {
    Fatbins fatbins;
    if (!fatbin_read_all(arena, bytes, &fatbins, diag))
        return false;
    if (fatbins.count != 1)
        return fail(diag, "it holds %zu fatbins; give one unit at a time", fatbins.count);
    Choice choice = {.target = target};
    bool has_lto_ir = false;
    vec_each (entry, &fatbins.items[0].entries) {
        has_lto_ir |= entry->header.kind == FATBIN_LTO_IR;
        if (entry->header.kind == FATBIN_PTX)
            consider(&choice, entry, fatbin_entry_arch(entry));
    }
    if (choice.best)
        return fatbin_entry_decode(arena, choice.best, code, diag);
    return has_lto_ir
               ? is_lto_ir(diag)
               : fail(diag, "it holds no PTX for this GPU; add -gencode with code=compute_N");
}

static bool find_in_object(Arena *arena, Bytes bytes, Arch target, Bytes *code, Diag *diag) {
    ElfFile elf;
    if (!elf_read(arena, bytes, &elf, diag))
        return false;
    const ElfSection *offload = elf_section_named(&elf, OFFLOAD_SECTION);
    if (offload)
        return find_in_offload(arena, offload->bytes, target, code, diag);
    vec_each (section, &elf.sections)
        if (fatbin_is_section(section->name))
            return find_in_fatbins(arena, section->bytes, target, code, diag);
    return fail(diag,
                "it holds no device bitcode or PTX; compile with clang -fgpu-rdc -foffload-lto");
}

static bool find_code(Arena *arena, Bytes bytes, Arch target, Bytes *code, Diag *diag) {
    *code = bytes_without_byte_order_mark(bytes);
    if (!bytes.size)
        return fail(diag, "the file is empty");
    if (cubin_has_magic(bytes))
        return fail(diag, "a cubin is finished code; give the bitcode or PTX that it came from");
    if (bytes_start_with(bytes, "\xED\x43\x4E\x7F"))
        return is_lto_ir(diag);
    if (fatbin_has_magic(bytes))
        return find_in_fatbins(arena, bytes, target, code, diag);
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
