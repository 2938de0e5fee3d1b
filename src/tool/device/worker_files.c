#include "device/worker_files.h"

#include "base/file.h"
#include "device/protocol.h"
#include "format/bitcode.h"
#include "format/elf.h"

#include <limits.h>

#ifdef __aarch64__
#define OWN_MACHINE EM_AARCH64
#define MULTIARCH "aarch64-linux-gnu"
#define LOADER "ld-linux-aarch64.so.1"
#else
#define OWN_MACHINE EM_X86_64
#define MULTIARCH "x86_64-linux-gnu"
#define LOADER "ld-linux-x86-64.so.2"
#endif

static const char *folder_of(Arena *arena, const char *path) {
    return arena_strndup(arena, path, (size_t)(path_base_name(path) - path));
}

// Debian has the library two folders up from LLVM's own.
void worker_files_add_toolchain(Arena *arena, const char *programs, Strings *folders) {
    strings_add(arena, folders, arena_printf(arena, "%s/../lib", programs),
                arena_printf(arena, "%s/../../" MULTIARCH, programs));
}

static Strings folders_to_search(Arena *arena, const DeviceJob *job, unsigned major) {
    Strings folders = {0}, programs = process_path_folders(arena);
    vec_push(arena, &folders, folder_of(arena, process_own_file(arena, WORKER_PATH)));
    if (major == WORKER_LLVM_MAJOR)
        worker_files_add_toolchain(arena, LLVM_BIN_DIR, &folders);
    strings_add_array(arena, &folders, job->toolchain_folders.items, job->toolchain_folders.count);
    vec_each (folder, &programs)
        worker_files_add_toolchain(arena, *folder, &folders);
    const char *search_path = getenv("LD_LIBRARY_PATH");
    Strings searched = strings_split(arena, search_path ? search_path : "", ":");
    strings_add_array(arena, &folders, searched.items, searched.count);
    strings_add(arena, &folders, "/usr/lib/" MULTIARCH, "/usr/lib64");
    return folders;
}

// A link for another machine names folders of that machine's libraries.
static const char *find_llvm(Arena *arena, const DeviceJob *job, unsigned major) {
    SCOPED_ARENA(temporary);
    Strings folders = folders_to_search(&temporary, job, major);
    vec_each (folder, &folders) {
        const char *path = realpath(arena_printf(&temporary, "%s/libLLVM-%u.so", *folder, major),
                                    arena_array(&temporary, char, PATH_MAX));
        Bytes library;
        if (path && file_read(&temporary, path, &library, &(Diag){.arena = &temporary}) &&
            elf_machine(library) == OWN_MACHINE)
            return arena_printf(arena, "%s", path);
    }
    return NULL;
}

const DeviceUnit *worker_files_latest_unit(const DeviceJob *job) {
    const DeviceUnit *newest = NULL;
    vec_each (unit, &job->units)
        if (bitcode_llvm_major(unit->code) >
            (newest ? bitcode_llvm_major(newest->code) : WORKER_LLVM_MAJOR))
            newest = unit;
    return newest;
}

bool worker_files_find(Arena *arena, const DeviceJob *job, WorkerFiles *files, Diag *diag) {
    const char *program = process_own_file(arena, WORKER_PATH);
    if (!file_is_regular(program))
        return fail(
            diag,
            "bitcode needs the LLVM worker, and %s is missing; build fatweld from source with "
            "LLVM %d installed",
            program, WORKER_LLVM_MAJOR);
    const DeviceUnit *unit = worker_files_latest_unit(job);
    *files =
        (WorkerFiles){program, arena_printf(arena, "%s.so", program),
                      .llvm = unit ? find_llvm(arena, job, bitcode_llvm_major(unit->code)) : NULL};
    if (files->llvm) {
        // A toolchain from a later system may have been unpacked with that system's C library.
        const char *loader = arena_printf(arena, "%s" LOADER, folder_of(arena, files->llvm));
        files->loader = file_is_regular(loader) ? loader : NULL;
        return true;
    }
    files->too_new = unit;
    files->llvm = find_llvm(arena, job, WORKER_LLVM_MAJOR);
    return files->llvm ||
           fail(diag, "bitcode needs libLLVM-%d.so; install LLVM %d, or put its programs on PATH",
                WORKER_LLVM_MAJOR, WORKER_LLVM_MAJOR);
}

Strings worker_files_command(Arena *arena, const WorkerFiles *files) {
    Strings words = {0};
    if (files->loader)
        strings_add(arena, &words, files->loader, "--library-path",
                    folder_of(arena, files->loader));
    strings_add(arena, &words, files->program, files->llvm, files->module);
    return words;
}
