// Lists a cubin's kernels and managed variables from its symbols, and PTX's from its declarations.
// PTX does not annotate grid_constant parameters, so those are recognised by how the kernel uses
// them.
#include "format/contents.h"

#include "base/map.h"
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

// The number, from 1, of the parameter that a token names; or 0. LLVM names each parameter after
// its kernel: KERNEL_param_0 is the first.
static unsigned parameter_number(Arena *arena, const char *kernel, const Bytes *token) {
    const char *index =
        text_after(bytes_to_string(arena, *token), arena_printf(arena, "%s_param_", kernel));
    unsigned number;
    return index && text_to_unsigned(index, &number) ? number + 1 : 0;
}

// Only a grid_constant parameter has its address made generic, by cvta.param. The operand is either
// the parameter's name or a register into which a mov has put it.
static void find_grid_constants(Arena *arena, const PtxDeclaration *kernel, Strings *found) {
    SCOPED_ARENA(temporary);
    Map moved = {0};
    PtxTokens body = kernel->body, statement;
    while (ptx_next_statement(&body, &statement)) {
        const Bytes *operation = ptx_operation(statement);
        if (statement.end - operation < 4)
            continue;
        if (bytes_start_with(*operation, "mov.") && bytes_start_with(operation[3], kernel->name))
            map_put(&temporary, &moved, bytes_to_string(&temporary, operation[1]), operation + 3);
        if (!bytes_start_with(*operation, "cvta.param."))
            continue;
        const Bytes *source = map_get(&moved, bytes_to_string(&temporary, operation[3]));
        unsigned number =
            parameter_number(&temporary, kernel->name, source ? source : operation + 3);
        if (number)
            strings_add_new(arena, found, arena_printf(arena, "%s:%u", kernel->name, number));
    }
}

static bool read_ptx(Arena *arena, Bytes code, Contents *contents, Diag *diag) {
    Ptx ptx;
    if (!ptx_read(arena, code, &ptx, diag))
        return false;
    vec_each (declaration, &ptx.declarations) {
        uint64_t size = (uint64_t)(declaration->all.end[-1].data - declaration->all.first->data);
        if (declaration->is_defined && declaration->kind == PTX_KERNEL) {
            vec_push(arena, &contents->kernels, (Kernel){declaration->name, size});
            find_grid_constants(arena, declaration, &contents->grid_constants);
        } else if (declaration->is_defined && ptx_has_word(declaration, ".managed")) {
            vec_push(arena, &contents->managed, declaration->name);
        }
    }
    return true;
}

bool contents_read(Arena *arena, Bytes code, Contents *contents, Diag *diag) {
    *contents = (Contents){0};
    if (cubin_has_magic(code))
        return read_cubin(arena, code, contents, diag);
    return !ptx_read_header(code, &(PtxHeader){0}) || read_ptx(arena, code, contents, diag);
}

static bool cubin_is_empty(Arena *arena, Bytes code, Diag *diag) {
    ElfFile elf;
    ElfSymbols symbols;
    if (!elf_read(arena, code, &elf, diag) || !elf_read_all_symbols(arena, &elf, &symbols, diag))
        return false;
    vec_each (section, &elf.sections)
        if (section->header.sh_flags & SHF_EXECINSTR)
            return false;
    // The toolkit's own bookkeeping, such as .nv.reservedSmem.offset0, has names that no source
    // can.
    vec_each (symbol, &symbols)
        if (symbol->section && symbol->name[0] != '.' &&
            (ELF64_ST_TYPE(symbol->raw.st_info) == STT_FUNC ||
             (cubin_is_variable(symbol) && symbol->raw.st_size)))
            return false;
    return true;
}

bool contents_are_empty(Bytes code) {
    SCOPED_ARENA(arena);
    Diag ignored = {.arena = &arena};
    Ptx ptx;
    return cubin_has_magic(code)
               ? cubin_is_empty(&arena, code, &ignored)
               : ptx_read_header(code, &(PtxHeader){0}) && ptx_read(&arena, code, &ptx, &ignored) &&
                     !ptx.declarations.count;
}
