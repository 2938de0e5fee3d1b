// A RECORD lies in NAME-VERSION.dist-info, and names files from the folder that holds that. It may
// reach outside with `..`, as for scripts. uv links files in from its cache, so a row stands for
// the link and not for what that leads to: only the folders of a path are ever resolved.
#include "tree/environment.h"

#include "base/replacement.h"

static const char *join_plainly(Arena *arena, const char *folder, const char *name) {
    SCOPED_ARENA(temporary);
    Strings parts = strings_split(&temporary, *name == '/' ? "" : folder, "/"),
            steps = strings_split(&temporary, name, "/");
    vec_each (step, &steps) {
        if (text_equal(*step, ".."))
            parts.count -= parts.count != 0;
        else if (!text_equal(*step, "."))
            vec_push(&temporary, &parts, *step);
    }
    return arena_printf(arena, "/%s", strings_join(&temporary, &parts, "/"));
}

static void add_package(Arena *arena, Environment *environment, const char *path, Diag *diag) {
    SCOPED_ARENA(temporary);
    const char *info = path_folder(&temporary, path), *name = path_base_name(info);
    const char *root = path_resolved(&temporary, path_folder(&temporary, info));
    Bytes bytes;
    struct stat status;
    if (lstat(path, &status) != 0 || !file_is_regular(path))
        return;
    if (!file_read(&temporary, path, &bytes, diag)) {
        warn(diag, "%s; it will not follow the files that change", diag->error);
        return;
    }
    InstalledPackage *package = arena_new(arena, InstalledPackage);
    *package =
        (InstalledPackage){arena_strndup(arena, name, strcspn(name, "-")), path, status.st_ctim};
    vec_push(arena, &environment->packages, package);
    RecordRows rows = record_read(arena, bytes);
    vec_each (row, &rows) {
        const char *key = join_plainly(arena, root, row->name);
        Listing *listing = arena_new(arena, Listing);
        *listing = (Listing){package, *row, map_get(&environment->listings, key)};
        map_put(arena, &environment->listings, key, listing);
    }
}

static Strings records_around(Arena *arena, const char *real_folder) {
    // The second is for a folder beside the packages, such as bin.
    static const char *const patterns[] = {"*.dist-info/RECORD",
                                           "lib/python*/site-packages/*.dist-info/RECORD"};
    Strings paths = {0};
    for (const char *folder = real_folder; !text_equal(folder, "/") && *folder == '/';
         folder = path_folder(arena, folder))
        for (size_t i = 0; i < COUNT_OF(patterns); i++) {
            Strings found = path_glob(arena, folder, patterns[i]);
            strings_add_array(arena, &paths, found.items, found.count);
        }
    return paths;
}

Environment environment_read(Arena *arena, const char *path, const Folder *folder, Diag *diag) {
    Environment environment = {path, .real_root = path_resolved(arena, path)};
    Strings paths = {0}, around = records_around(arena, environment.real_root);
    for (size_t i = 0; folder && i < folder->count; i++)
        if (text_ends_with(folder->items[i].path, ".dist-info/RECORD"))
            vec_push(arena, &paths, folder->items[i].path);
    strings_add_array(arena, &paths, around.items, around.count);
    Map seen = {0};
    vec_each (record, &paths) {
        const char *info = path_resolved(arena, path_folder(arena, *record));
        if (!map_get(&seen, info))
            add_package(arena, &environment, *record, diag);
        map_put(arena, &seen, info, info);
    }
    return environment;
}

const Listing *environment_find(const Environment *environment, const char *path) {
    SCOPED_ARENA(arena);
    const char *rest = text_after(path, environment->given_root);
    return rest && environment->packages.count
               ? map_get(&environment->listings,
                         join_plainly(&arena, environment->real_root, rest + strspn(rest, "/")))
               : NULL;
}

const char *environment_locate(Arena *arena, const char *path, Environment *environment,
                               Diag *diag) {
    const unsigned most_links = 40; // as in the kernel
    for (unsigned i = 0; path && i < most_links; i++, path = path_of_link_target(arena, path)) {
        const char *folder = path_folder(arena, path);
        *environment = environment_read(arena, folder, NULL, diag);
        environment->given_root = arena_strndup(arena, path, (size_t)(path_base_name(path) - path));
        if (environment_find(environment, path))
            return path;
    }
    return NULL;
}

// Hashing every library on every run would be slow. A file that fatweld wrote has no other link,
// and is younger than a RECORD that missed it.
static bool may_be_stale(const Listing *listing, const char *path) {
    struct stat status;
    if (!*listing->row.hash || lstat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    struct timespec recorded = listing->package->recorded_at;
    bool is_younger = status.st_ctim.tv_sec != recorded.tv_sec
                          ? status.st_ctim.tv_sec > recorded.tv_sec
                          : status.st_ctim.tv_nsec >= recorded.tv_nsec;
    return (uint64_t)status.st_size != listing->row.size || (status.st_nlink == 1 && is_younger);
}

// Adds the file's true row to each package's list of changes, where that differs.
static bool add_changes(Arena *arena, Map *changes, const Listing *listing,
                        const PackagedFile *file, Diag *diag) {
    if (!listing || !(file->is_changed || may_be_stale(listing, file->path)))
        return true;
    SCOPED_ARENA(temporary);
    MappedFile mapped;
    if (!file_map(&temporary, file->path, &mapped, diag))
        return false;
    RecordRow row = record_row_of(arena, NULL, &mapped);
    for (; listing; listing = listing->next) {
        if (text_equal(listing->row.hash, row.hash) && listing->row.size == row.size)
            continue;
        if (!file->is_changed)
            note(diag, "%s: its row in %s was out of date", file->path,
                 listing->package->record_path);
        RecordRows *rows = map_get_pointer(changes, listing->package);
        if (!rows)
            map_put_pointer(arena, changes, listing->package, rows = arena_new(arena, RecordRows));
        row.name = listing->row.name;
        vec_push(arena, rows, row);
    }
    return true;
}

static bool rewrite_record(const char *path, const RecordRows *changes, Diag *diag) {
    SCOPED_ARENA(arena);
    MappedFile old;
    Replacement file;
    replacement_remove_leftovers(path_folder(&arena, path), diag);
    if (!file_map(&arena, path, &old, diag) ||
        !replacement_open_in_place(&arena, path, &file, diag))
        return false;
    file.expected_links = SIZE_MAX;
    file.keeps_dates = file.is_owed = true;
    return (file_write(file.temporary, record_update(&arena, old.bytes, changes), diag) ||
            fail(diag, "%s: cannot write: %m", path)) &&
           replacement_commit(&file, &old, diag);
}

bool environment_update(const Environment *environment, const PackagedFiles *files, size_t *count,
                        Diag *diag) {
    SCOPED_ARENA(arena);
    Map changes = {0};
    bool is_done = true; // one failure does not stop the rest from becoming true
    vec_each (file, files)
        is_done &=
            add_changes(&arena, &changes, environment_find(environment, file->path), file, diag);
    *count = changes.count;
    vec_each (package, &environment->packages) {
        const RecordRows *rows = map_get_pointer(&changes, *package);
        is_done &= !rows || rewrite_record((*package)->record_path, rows, diag);
    }
    return is_done ||
           fail(diag, "%s; cure that and run this again, which corrects RECORD", diag->error);
}
