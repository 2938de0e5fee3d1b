// Tells a cubin, a CPU image and PTX apart, and hands each to its own reader.
#include "typeinfo/image.h"

#include "elf/machine.h"
#include "format/cubin.h"
#include "format/ptx.h"

static bool is_cpu_image(Bytes code) {
    return elf_is_64bit_little_endian(code) && elf_type(code) == ET_DYN &&
           machine_find(elf_machine(code));
}

static bool is_ptx(Bytes code) {
    return ptx_read_header(code, &(PtxHeader){0});
}

bool image_is_readable(Bytes code) {
    return cubin_has_magic(code) || is_cpu_image(code) || is_ptx(code);
}

bool image_read(Arena *arena, Bytes code, Image *image, Diag *diag) {
    *image = (Image){.code = code, .graph = {.arena = arena}, .runs_on_gpu = !is_cpu_image(code)};
    if (is_cpu_image(code))
        return image_read_cpu(image, diag);
    return is_ptx(code) ? image_read_ptx(image, diag) : image_read_cubin(image, diag);
}
