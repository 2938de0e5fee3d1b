// Writes the cubins to temporary files and builds nvlink's command line. Undefined names are picked
// out of its messages and returned as a result, since the caller may have a library that defines
// them.
#include "device/nvlink.h"

#include "base/file.h"

#include <string.h>

#define UNDEFINED_REFERENCE "Undefined reference to '"

const char *nvlink_find(const Assembler *assembler) {
    Arena *arena = assembler->arena;
    const char *ptxas = assembler->ptxas;
    Strings folders = {0}, path = process_path_folders(arena);
    if (ptxas)
        vec_push(arena, &folders,
                 arena_strndup(arena, ptxas, (size_t)(path_base_name(ptxas) - ptxas)));
    strings_add_array(arena, &folders, path.items, path.count);
    return process_find(arena, "nvlink", &folders);
}

bool nvlink_prepare(const Assembler *assembler, const char *nvlink, const NativeLink *link,
                    NvlinkRun *run, Diag *diag) {
    Arena *arena = assembler->arena;
    const char *log = scratch_path(assembler->scratch, "nvlink.log");
    *run = (NvlinkRun){{.stdout_path = log, .stderr_path = log},
                       scratch_path(assembler->scratch, "linked.cubin")};
    Strings *args = &run->command.args;
    strings_add(arena, args, nvlink, "-arch", arch_name(arena, link->arch), "-o", run->output_path);
    vec_each (cubin, &link->cubins) {
        vec_push(arena, args, scratch_path(assembler->scratch, "unit.cubin"));
        if (!file_write(*vec_last(args), *cubin, diag))
            return false;
    }
    vec_each (library, &link->libraries)
        vec_push(arena, args, library->path);
    return true;
}

bool nvlink_collect(const Assembler *assembler, const NvlinkRun *run, int status, NativeLink *link,
                    Diag *diag) {
    Arena *arena = assembler->arena;
    if (status == 0)
        return file_read(arena, run->output_path, &link->cubin, diag);
    Bytes log;
    if (!file_read(arena, run->command.stderr_path, &log, diag))
        return false;
    Strings lines = strings_split(
        arena,
        text_replace(arena, bytes_to_string(arena, log), scratch_folder(assembler->scratch), "."),
        "\n");
    vec_each (line, &lines) {
        const char *start = strstr(*line, UNDEFINED_REFERENCE);
        const char *name = start ? start + strlen(UNDEFINED_REFERENCE) : NULL;
        if (name)
            strings_add_new(arena, &link->undefined,
                            arena_strndup(arena, name, strcspn(name, "'")));
    }
    return link->undefined.count ||
           fail(diag, "nvlink refused the device code for %s: %s", arch_name(arena, link->arch),
                strings_abridge(arena, &lines));
}
