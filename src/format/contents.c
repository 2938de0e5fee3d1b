#include "format/contents.h"

#include "format/cubin.h"
#include "format/ptx.h"

static bool read_cubin(Arena *arena, Bytes code, Contents *contents, Diag *diag) {
    ElfFile elf;
    ElfSymbols symbols;
    if (!elf_read(arena, code, &elf, diag) || !elf_read_all_symbols(arena, &elf, &symbols, diag))
        return false;
    vec_each (symbol, &symbols) {
        if (symbol->section && cubin_is_kernel(symbol))
            vec_push(arena, &contents->kernels, (Kernel){symbol->name, symbol->raw.st_size});
        else if (symbol->section && cubin_is_managed(symbol))
            vec_push(arena, &contents->managed, symbol->name);
    }
    return true;
}

static bool read_ptx(Arena *arena, Bytes code, Contents *contents, Diag *diag) {
    Ptx ptx;
    if (!ptx_read(arena, code, &ptx, diag))
        return false;
    vec_each (declaration, &ptx.declarations) {
        uint64_t size = (uint64_t)(declaration->all.end[-1].data - declaration->all.first->data);
        if (declaration->is_defined && declaration->kind == PTX_KERNEL)
            vec_push(arena, &contents->kernels, (Kernel){declaration->name, size});
        else if (declaration->is_defined && ptx_has_word(declaration, ".managed"))
            vec_push(arena, &contents->managed, declaration->name);
    }
    return true;
}

bool contents_read(Arena *arena, Bytes code, Contents *contents, Diag *diag) {
    *contents = (Contents){0};
    if (cubin_has_magic(code))
        return read_cubin(arena, code, contents, diag);
    return !ptx_read_header(code, &(PtxHeader){0}) || read_ptx(arena, code, contents, diag);
}
