#include "device/assemble.h"

#include "base/file.h"
#include "base/map.h"
#include "base/process.h"
#include "device/driver_functions.h"
#include "format/ptx.h"

#include <string.h>

Assembler assembler_find(Arena *arena, Scratch *scratch) {
    Strings folders = process_path_folders(arena);
    const char *toolkit = getenv("CUDA_PATH");
    vec_push(arena, &folders, arena_printf(arena, "%s/bin", toolkit ? toolkit : "/usr/local/cuda"));
    return (Assembler){arena, scratch, process_find(arena, "ptxas", &folders)};
}

static bool has_undefined_names(Arena *arena, const Ptx *ptx) {
    Map defined = {0};
    vec_each (declaration, &ptx->declarations)
        if (declaration->is_defined)
            map_put(arena, &defined, declaration->name, declaration);
    vec_each (declaration, &ptx->declarations) {
        bool is_dynamic_shared_memory = bytes_equal(declaration->all.first[1], ".shared");
        if (!map_get(&defined, declaration->name) && !is_dynamic_shared_memory &&
            !driver_provides(declaration->name))
            return true;
    }
    return false;
}

static bool explain_failure(Arena *arena, const Ptx *ptx, const char *output, Diag *diag) {
    if (strstr(output, "Unsupported .version"))
        return fail(diag,
                    "the code needs PTX ISA %u.%u, which is newer than this ptxas; install a newer "
                    "CUDA toolkit (PTX ISA 9.4 came with CUDA 13.4), or ask for PTX only",
                    ptx->header.major, ptx->header.minor);
    Strings lines = strings_split(arena, output, "\n");
    lines.count = lines.count < 3 ? lines.count : 3;
    return fail(diag, "ptxas refused the PTX: %s", strings_join(arena, &lines, "; "));
}

bool assemble_cubin(const Assembler *assembler, Bytes ptx, Arch arch, const Strings *options,
                    Bytes *cubin, Diag *diag) {
    if (!assembler->ptxas)
        return fail(diag, "a cubin needs ptxas; put the CUDA toolkit on PATH, or ask for PTX");
    SCOPED_ARENA(arena);
    Ptx parsed;
    if (!ptx_read(&arena, ptx, &parsed, diag))
        return false;
    const char *input = scratch_path(assembler->scratch, "code.ptx");
    const char *output = scratch_path(assembler->scratch, "code.cubin");
    const char *log = scratch_path(assembler->scratch, "ptxas.log");
    Command ptxas = {.stdout_path = log, .stderr_path = log};
    strings_add(&arena, &ptxas.args, assembler->ptxas, "-arch", arch_name(&arena, arch));
    if (options)
        strings_add_array(&arena, &ptxas.args, options->items, options->count);
    else if (parsed.header.has_debug_info) // ptxas refuses to optimise such code
        strings_add(&arena, &ptxas.args, "--device-debug");
    if (has_undefined_names(&arena, &parsed) && !strings_contain(&ptxas.args, "--compile-only"))
        strings_add(&arena, &ptxas.args, "--compile-only");
    strings_add(&arena, &ptxas.args, "-o", output, input);

    int status;
    Bytes messages;
    if (!file_write(input, ptx, diag) || !process_run(&ptxas, &status, diag) ||
        !file_read(&arena, log, &messages, diag))
        return false;
    if (status != 0)
        return explain_failure(
            &arena, &parsed, text_replace(&arena, bytes_to_string(&arena, messages), input, "PTX"),
            diag);
    return file_read(assembler->arena, output, cubin, diag);
}

bool assemble_into_fatbin(const Assembler *assembler, Bytes ptx, Arch arch, Fatbin *fatbin,
                          Diag *diag) {
    PtxHeader header;
    if (!ptx_read_header(ptx, &header))
        return fail(diag, "damaged PTX: it does not start with .version and .target");
    Bytes cubin;
    if (assembler->ptxas &&
        !(assemble_cubin(assembler, ptx, arch, NULL, &cubin, diag) &&
          fatbin_add_cubin(assembler->arena, fatbin, arch, cubin, CODEC_NONE, diag)))
        return false;
    // Every driver reads LZ4. zstd needs CUDA 12.4.
    return fatbin_add_ptx(assembler->arena, fatbin, header.arch, ptx, CODEC_LZ4, diag);
}
