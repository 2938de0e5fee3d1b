// Turns a file, a wheel or a folder into one list of files. A wheel's members that may hold device
// code are unpacked into a temporary folder, so that they can be mapped like any other file.
#include "tree/operand.h"

#include "base/scratch.h"
#include "base/threads.h"
#include "tree/wheel.h"

#include <fts.h>
#include <string.h>

typedef struct {
    Wheel wheel;
    const InnerFile *files; // for each candidate
} Unpacking;

static bool unpack(const void *context, size_t index, Diag *diag) {
    const Unpacking *unpacking = context;
    return wheel_unpack(&unpacking->wheel, &unpacking->wheel.candidates.items[index],
                        unpacking->files[index].path, diag);
}

static bool may_hold_device_code(const char *path) {
    SCOPED_ARENA(arena);
    MappedFile file;
    return !file_map(&arena, path, &file, &(Diag){.arena = &arena}) ||
           catalog_knows_kind(file.bytes);
}

static bool add_wheel(Arena *arena, const char *path, Operand *operand, Diag *diag) {
    Unpacking unpacking;
    const Wheel *wheel = &unpacking.wheel;
    Scratch *scratch = scratch_create(arena, diag);
    if (!scratch || !wheel_open(arena, path, &unpacking.wheel, diag))
        return false;
    vec_push(arena, &operand->wheels, (InnerFile){path, path, wheel->size});
    size_t first = operand->files.count;
    vec_each (member, &wheel->candidates)
        vec_push(arena, &operand->files,
                 (InnerFile){
                     arena_printf(arena, "%s/%zu", scratch_folder(scratch), (size_t)member->index),
                     member->title, member->size});
    unpacking.files = wheel->candidates.count ? &operand->files.items[first] : NULL;
    if (!threads_run_all(&(Tasks){unpack, &unpacking, wheel->candidates.count, THREADS_FEW, path},
                         diag))
        return false;
    size_t kept = first;
    for (size_t i = first; i < operand->files.count; i++)
        if (may_hold_device_code(operand->files.items[i].path))
            operand->files.items[kept++] = operand->files.items[i];
    operand->files.count = kept;
    return true;
}

bool operand_is_wheel_in_folder(const char *path) {
    return text_ends_with(path, ".whl") && wheel_has_magic(path);
}

static bool add_folder_file(Arena *arena, const char *path, Operand *operand, Diag *diag) {
    SCOPED_ARENA(temporary);
    MappedFile file;
    if (!file_map(&temporary, path, &file, diag))
        return false;
    operand->size += file.bytes.size;
    if (catalog_knows_kind(file.bytes))
        vec_push(arena, &operand->files, (InnerFile){path, path, file.bytes.size});
    return !operand_is_wheel_in_folder(path) || add_wheel(arena, path, operand, diag);
}

// Several links may lead to one file.
static bool add_link(Arena *arena, const char *path, Operand *operand, Map *seen, Diag *diag) {
    struct stat status;
    if (stat(path, &status) != 0) {
        warn(diag, "%s: not read, as the link leads nowhere (%m)", path);
        return true;
    }
    if (S_ISDIR(status.st_mode))
        warn(diag, "%s: not read, as the link leads to another folder; name that one too", path);
    const char *identity = file_identity(arena, &status);
    if (!S_ISREG(status.st_mode) || map_get(seen, identity))
        return true;
    map_put(arena, seen, identity, path);
    return add_folder_file(arena, path, operand, diag);
}

static bool add_folder(Arena *arena, Operand *operand, Diag *diag) {
    if (!folder_read(arena, operand->name, &operand->folder))
        return fail(diag, "%s: cannot read: %m", operand->name);
    Map seen = {0};
    vec_each (entry, &operand->folder) {
        if (entry->error && entry->kind != FTS_SLNONE)
            return fail(diag, "%s: cannot read: %s", entry->path, strerror(entry->error));
        if (entry->name_count && !add_folder_file(arena, entry->path, operand, diag))
            return false;
        if (entry->leads_outside && !add_link(arena, entry->path, operand, &seen, diag))
            return false;
    }
    return true;
}

bool operand_open(Arena *arena, const char *path, Operand *operand, Diag *diag) {
    *operand = (Operand){.name = path};
    if (folder_exists(path)) {
        operand->kind = OPERAND_FOLDER;
        return add_folder(arena, operand, diag);
    }
    struct stat status;
    operand->size = stat(path, &status) == 0 ? (uint64_t)status.st_size : 0;
    if (wheel_has_magic(path)) {
        operand->kind = OPERAND_WHEEL;
        return add_wheel(arena, path, operand, diag);
    }
    vec_push(arena, &operand->files, (InnerFile){path, path, operand->size});
    return true;
}

const char *operand_kind_name(OperandKind kind) {
    static const char *const names[] = {
        [OPERAND_FILE] = "file", [OPERAND_WHEEL] = "wheel", [OPERAND_FOLDER] = "folder"};
    return names[kind];
}
