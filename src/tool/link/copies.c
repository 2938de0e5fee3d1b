// The user's files are never changed. An edited object is written to the scratch folder, and so is
// each archive or linker script that leads to one. The real linker then names those copies in its
// messages, maps and dependency files, so the original names are put back there.
#include "link/copies.h"

#include "base/file.h"

#include <string.h>

static bool is_edited(const Unit *unit) {
    return unit->edited || unit->replacement.size;
}

static Bytes edited_bytes(Arena *arena, const Unit *unit) {
    return unit->edited ? object_write(arena, unit->edited) : unit->replacement;
}

static bool has_edits(const InputFile *file) {
    vec_each (unit, &file->units)
        if (is_edited(*unit))
            return true;
    vec_each (named, &file->named)
        if (*named && has_edits(*named))
            return true;
    return false;
}

static bool rewrite_archive(Arena *arena, const InputFile *file, Bytes *bytes, Diag *diag) {
    Archive archive = {0};
    vec_each (member, &file->archive)
        vec_push(arena, &archive, *member);
    vec_each (unit, &file->units)
        if (is_edited(*unit))
            archive.items[(*unit)->member - file->archive.items].bytes = edited_bytes(arena, *unit);
    return archive_write(arena, &archive, bytes, diag) || fail_in(diag, file->path);
}

// A script's copy lies in another folder, so each name in it is replaced by the path at which that
// file was found.
static bool rewrite_script(Copies *copies, Arena *arena, const InputFile *file, Bytes *bytes,
                           Diag *diag) {
    Reader old = {.bytes = file->bytes};
    Buffer text = {.arena = arena};
    size_t done = 0;
    for (size_t i = 0; i < file->named.count; i++) {
        const ScriptName *name = &file->script.inputs.items[i];
        const InputFile *named = file->named.items[i];
        const char *copy;
        if (!named)
            continue;
        if (!copies_write(copies, named, &copy, diag))
            return false;
        buffer_add_bytes(&text, read_slice(&old, done, name->offset - done));
        buffer_printf(&text, "\"%s\"", copy ? copy : named->path);
        done = name->offset + name->size;
    }
    buffer_add_bytes(&text, read_rest(&old, done));
    *bytes = buffer_bytes(&text);
    return true;
}

// A thin archive's copy is an ordinary one, so the linker will not list the members' files.
static Strings prerequisites_of(Arena *arena, const InputFile *file) {
    Strings paths = {0};
    vec_push(arena, &paths, file->path);
    vec_each (member, &file->archive)
        if (member->path)
            vec_push(arena, &paths, member->path);
    return paths;
}

bool copies_write(Copies *copies, const InputFile *file, const char **path, Diag *diag) {
    *path = map_get_pointer(&copies->by_file, file);
    if (*path || !has_edits(file))
        return true;
    SCOPED_ARENA(arena);
    Bytes bytes = {0};
    if (file->archive.count && !rewrite_archive(&arena, file, &bytes, diag))
        return false;
    if (file->named.count && !rewrite_script(copies, &arena, file, &bytes, diag))
        return false;
    *path = scratch_path(copies->scratch, path_base_name(file->path));
    map_put_pointer(copies->arena, &copies->by_file, file, *path);
    vec_push(copies->arena, &copies->list,
             (Copy){*path, file->path, prerequisites_of(copies->arena, file)});
    return file_write(*path, bytes.size ? bytes : edited_bytes(&arena, file->units.items[0]), diag);
}

bool copies_write_own(Copies *copies, Object *object, const char *name, const char *source,
                      const char **path, Diag *diag) {
    Copy copy = {scratch_path(copies->scratch, name), .original = name};
    vec_push(copies->arena, &copy.prerequisites, source);
    vec_push(copies->arena, &copies->list, copy);
    *path = copy.path;
    return file_write(*path, object_write(copies->arena, object), diag);
}

static const char *for_make(Arena *arena, const char *path) {
    return text_replace(
        arena, text_replace(arena, text_replace(arena, path, " ", "\\ "), "#", "\\#"), "$", "$$");
}

typedef struct {
    const char *ours, *theirs;
} Spelling;

typedef VEC(Spelling) Spellings;

// Only some linkers escape the names in a dependency file.
static Spellings list_spellings(const Copies *copies, bool is_makefile) {
    Arena *arena = copies->arena;
    Spellings spellings = {0};
    vec_each (copy, &copies->list) {
        Strings escaped = {0};
        vec_each (path, &copy->prerequisites)
            vec_push(arena, &escaped, for_make(arena, *path));
        const char *theirs = is_makefile ? strings_join(arena, &escaped, " ") : copy->original;
        vec_push(arena, &spellings, (Spelling){copy->path, theirs});
        if (is_makefile)
            vec_push(arena, &spellings, (Spelling){for_make(arena, copy->path), theirs});
    }
    return spellings;
}

static int compare_spellings(const void *left, const void *right) {
    return strcmp(((const Spelling *)left)->ours, ((const Spelling *)right)->ours);
}

// The longest spelling that the text starts with; or null. In sorted order, it is the last such one
// that does not come after the text.
static const Spelling *spelling_at(const Spellings *spellings, const char *text) {
    size_t low = 0, high = spellings->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (strcmp(spellings->items[middle].ours, text) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    while (low && !text_starts_with(text, spellings->items[low - 1].ours))
        low--;
    return low ? &spellings->items[low - 1] : NULL;
}

Bytes copies_restore_names(const Copies *copies, Bytes text, bool is_makefile) {
    if (!text.size || !copies->list.count)
        return text;
    Spellings spellings = list_spellings(copies, is_makefile);
    vec_sort(&spellings, compare_spellings);
    // Every spelling holds the scratch folder's base name, which needs no escape, so that is what
    // is searched for. A spelling starts a fixed number of bytes before it: one number for the
    // plain path, and one for the escaped.
    const char *folder = scratch_folder(copies->scratch), *name = path_base_name(folder);
    size_t leads[] = {(size_t)(name - folder),
                      strlen(for_make(copies->arena, folder)) - strlen(name)};
    const char *all = bytes_to_string(copies->arena, text), *done = all;
    Buffer result = {.arena = copies->arena};
    for (const char *found = all; (found = strstr(found, name)); found++)
        for (size_t i = 0; i < COUNT_OF(leads); i++) {
            const Spelling *spelling = found >= done && (size_t)(found - done) >= leads[i]
                                           ? spelling_at(&spellings, found - leads[i])
                                           : NULL;
            if (!spelling)
                continue;
            buffer_add(&result, done, (size_t)(found - leads[i] - done));
            buffer_add_bytes(&result, bytes_of_string(spelling->theirs));
            done = found - leads[i] + strlen(spelling->ours);
        }
    buffer_add(&result, done, text.size - (size_t)(done - all));
    return buffer_bytes(&result);
}
