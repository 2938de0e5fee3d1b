// Builds ptxas's command line, and turns its failures into messages that say what to do. The PTX is
// parsed first, to see whether it has debug information and whether it must be compiled as
// relocatable.
#include "device/assemble.h"

#include "base/file.h"
#include "base/map.h"
#include "base/process.h"
#include "format/ptx.h"

#include <string.h>
#include <unistd.h>

static const char *toolkit_folder(void) {
    const char *toolkit = getenv("CUDA_PATH");
    return toolkit ? toolkit : "/usr/local/cuda";
}

Assembler assembler_find(Arena *arena, Scratch *scratch) {
    Strings folders = process_path_folders(arena);
    vec_push(arena, &folders, arena_printf(arena, "%s/bin", toolkit_folder()));
    return (Assembler){arena, scratch, process_find(arena, "ptxas", &folders)};
}

void assembler_use_toolkit(Assembler *assembler, const char *folder) {
    const char *ptxas = arena_printf(assembler->arena, "%s/bin/ptxas", folder);
    assembler->ptxas = file_is_regular(ptxas) ? ptxas : assembler->ptxas;
}

const char *assembler_find_libdevice(const Assembler *assembler) {
    const char *ptxas = assembler->ptxas ? assembler->ptxas : "";
    const char *toolkits[] = {
        arena_printf(assembler->arena, "%.*s..", (int)(path_base_name(ptxas) - ptxas), ptxas),
        toolkit_folder()};
    for (size_t i = !assembler->ptxas; i < COUNT_OF(toolkits); i++) {
        const char *path =
            arena_printf(assembler->arena, "%s/nvvm/libdevice/libdevice.10.bc", toolkits[i]);
        if (file_is_regular(path))
            return path;
    }
    return NULL;
}

// ptxas only warns of an undefined variable, and makes up a definition for it. So this is checked
// here.
static bool has_undefined_variable(Arena *arena, const Ptx *ptx) {
    Map defined = {0};
    vec_each (declaration, &ptx->declarations)
        if (declaration->is_defined)
            map_put(arena, &defined, declaration->name, declaration);
    vec_each (declaration, &ptx->declarations) {
        bool is_dynamic_shared_memory = bytes_equal(declaration->all.first[1], ".shared");
        if (declaration->kind == PTX_VARIABLE && !map_get(&defined, declaration->name) &&
            !is_dynamic_shared_memory)
            return true;
    }
    return false;
}

static bool explain_failure(Arena *arena, const PtxHeader *header, const char *output, Diag *diag) {
    if (strstr(output, "Unsupported .version"))
        return fail(diag,
                    "the code needs PTX ISA %u.%u, which is newer than this ptxas; install a newer "
                    "CUDA toolkit (PTX ISA 9.4 came with CUDA 13.4), or ask for PTX only",
                    header->major, header->minor);
    Strings lines = strings_split(arena, output, "\n");
    lines.count = lines.count < 3 ? lines.count : 3;
    return fail(diag, "ptxas refused the PTX: %s", strings_join(arena, &lines, "; "));
}

void assemble_make_relocatable(const Assembler *assembler, AssemblerRun *run) {
    Strings *args = &run->command.args;
    if (!strings_contain(args, "--compile-only") && !strings_contain(args, "-c"))
        strings_add(assembler->arena, args, "--compile-only");
    unlink(run->command.stderr_path); // what an earlier try said
}

bool assemble_prepare(const Assembler *assembler, Bytes ptx, Arch arch, const Strings *options,
                      AssemblerRun *run, Diag *diag) {
    if (!assembler->ptxas)
        return fail(diag, "a cubin needs ptxas; put the CUDA toolkit on PATH, or ask for PTX");
    SCOPED_ARENA(temporary);
    Ptx parsed;
    if (!ptx_read(&temporary, ptx, &parsed, diag))
        return false;
    const char *log = scratch_path(assembler->scratch, "ptxas.log");
    *run = (AssemblerRun){{.stdout_path = log, .stderr_path = log},
                          parsed.header,
                          scratch_path(assembler->scratch, "code.ptx"),
                          scratch_path(assembler->scratch, "code.cubin")};
    Arena *arena = assembler->arena;
    Strings *args = &run->command.args;
    strings_add(arena, args, assembler->ptxas, "-arch", arch_name(arena, arch));
    if (options)
        strings_add_array(arena, args, options->items, options->count);
    else if (parsed.header.has_debug_info) // ptxas refuses to optimise such code
        strings_add(arena, args, "--device-debug");
    strings_add(arena, args, "-o", run->output_path, run->input_path);
    if (has_undefined_variable(&temporary, &parsed))
        assemble_make_relocatable(assembler, run);
    return file_write(run->input_path, ptx, diag);
}

bool assemble_met_undefined_function(const AssemblerRun *run, int status) {
    SCOPED_ARENA(arena);
    Bytes messages;
    return status != 0 &&
           file_read(&arena, run->command.stderr_path, &messages, &(Diag){.arena = &arena}) &&
           bytes_contain(messages, "Unresolved extern function");
}

bool assemble_collect(const Assembler *assembler, const AssemblerRun *run, int status, Bytes *cubin,
                      Diag *diag) {
    if (status == 0)
        return file_read(assembler->arena, run->output_path, cubin, diag);
    if (process_signal(status))
        return fail(diag, "ptxas stopped (%s)", strsignal(process_signal(status)));
    SCOPED_ARENA(arena);
    Bytes messages;
    return file_read(&arena, run->command.stderr_path, &messages, diag) &&
           explain_failure(
               &arena, &run->header,
               text_replace(&arena, bytes_to_string(&arena, messages), run->input_path, "PTX"),
               diag);
}

bool assemble_cubin(const Assembler *assembler, Bytes ptx, Arch arch, const Strings *options,
                    Bytes *cubin, Diag *diag) {
    AssemblerRun run;
    int status;
    if (!assemble_prepare(assembler, ptx, arch, options, &run, diag) ||
        !process_run(&run.command, &status, diag))
        return false;
    if (assemble_met_undefined_function(&run, status)) {
        assemble_make_relocatable(assembler, &run);
        if (!process_run(&run.command, &status, diag))
            return false;
    }
    return assemble_collect(assembler, &run, status, cubin, diag);
}

bool assemble_add_entries(Arena *arena, Fatbin *fatbin, Arch arch, Bytes cubin, Bytes ptx,
                          Diag *diag) {
    PtxHeader header = {0};
    if (ptx.size && !ptx_read_header(ptx, &header))
        return fail(diag, "damaged PTX: it does not start with .version and .target");
    // Every driver reads LZ4. zstd needs CUDA 12.4.
    return (!cubin.size || fatbin_add_cubin(arena, fatbin, arch, cubin, CODEC_NONE, diag)) &&
           (!ptx.size || fatbin_add_ptx(arena, fatbin, header.arch, ptx, CODEC_LZ4, diag));
}
