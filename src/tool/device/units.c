// `fatweld device` takes bitcode, IR text or PTX, either bare or inside a container or a host
// object. Where a file has code for several GPUs, this picks the one that suits the target best.
#include "device/units.h"

#include "base/file.h"
#include "container/editable.h"
#include "container/find.h"
#include "format/cubin.h"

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

// Of a unit's bitcode for several GPUs, the one for the target or else the newest that compiles
// for it. With target {0}, the oldest. Null if there is none.
static const OffloadImage *choose_bitcode(const OffloadImages *images, Arch target) {
    Choice choice = {.target = target};
    vec_each (image, images) {
        Arch arch;
        if (image->image_kind == OFFLOAD_IMAGE_BITCODE &&
            arch_parse(offload_property(image, "arch"), &arch))
            consider(&choice, image, arch);
    }
    return choice.best;
}

static bool take_bitcode(Arena *arena, const OffloadImages *images, Arch target, Bytes *code,
                         Diag *diag) {
    const OffloadImage *image = choose_bitcode(images, target);
    if (!image && choose_bitcode(images, (Arch){0}))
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

static bool take_ptx(Arena *arena, const Container *container, Arch target, Bytes *text,
                     Diag *diag) {
    Choice choice = {.target = target};
    bool has_lto_ir = false;
    vec_each (code, &container->codes) {
        has_lto_ir |= code->kind == CODE_LTO_IR;
        if (code->kind == CODE_PTX)
            consider(&choice, code, code->target.arch);
    }
    if (choice.best)
        return code_decode_bytes(arena, choice.best, text, diag);
    return has_lto_ir
               ? is_lto_ir(diag)
               : fail(diag, "it holds no PTX for this GPU; add -gencode with code=compute_N");
}

// Bitcode is preferred to PTX. Of fatbins, only those in the first section that has any count.
static bool take_code(Arena *arena, const Containers *containers, Arch target, Bytes *code,
                      Diag *diag) {
    const Container *fatbin = NULL;
    size_t fatbin_count = 0;
    vec_each (entry, containers) {
        const Container *container = *entry;
        if (container->format == &unknown_format)
            return fail(diag, "%s is newer than this fatweld", container->codes.items[0].noun);
        if (container_images(container))
            return take_bitcode(arena, container_images(container), target, code, diag);
        fatbin = !fatbin && container_fatbin(container) ? container : fatbin;
        fatbin_count += fatbin && container->section == fatbin->section;
    }
    if (fatbin_count > 1)
        return fail(diag, "it holds %zu fatbins; give one unit at a time", fatbin_count);
    return fatbin ? take_ptx(arena, fatbin, target, code, diag)
                  : fail(diag, "it holds no device bitcode or PTX; compile with clang -fgpu-rdc "
                               "-foffload-lto");
}

static bool find_code(Arena *arena, Bytes bytes, Arch target, Bytes *code, Diag *diag) {
    *code = bytes_without_byte_order_mark(bytes);
    if (!bytes.size)
        return fail(diag, "the file is empty");
    if (cubin_has_magic(bytes))
        return fail(diag, "a cubin is finished code; give the bitcode or PTX that it came from");
    if (bytes_start_with(bytes, "\xED\x43\x4E\x7F"))
        return is_lto_ir(diag);
    Search search = {arena, .diag = diag};
    ElfFile host;
    const ContainerFormat *format = format_of_file(bytes);
    if (bytes_start_with(bytes, ELFMAG)) {
        if (!elf_read(arena, bytes, &host, diag) || !find_in_sections(&search, &host, NULL))
            return false;
    } else if (!format || format == &ptx_format || format == &bitcode_format) {
        return true; // it is the code itself
    } else if (!find_in_bytes(&search, format, NULL, bytes)) {
        return false;
    }
    return take_code(arena, &search.found, target, code, diag);
}

bool device_read_unit(Arena *arena, const char *path, Arch target, DeviceUnit *unit, Diag *diag) {
    Bytes bytes;
    *unit = (DeviceUnit){.name = path};
    return file_read(arena, path, &bytes, diag) &&
           (find_code(arena, bytes, target, &unit->code, diag) || fail_in(diag, path));
}
