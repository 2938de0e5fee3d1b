// The new contents are written in a private folder beside the target. That is on the same file
// system, so one rename puts them in place. The folder is locked while it is in use, which tells a
// later run whether it is a leftover.
#include "base/replacement.h"

#include "base/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <linux/limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

static bool is_special(const char *path) {
    return access(path, F_OK) == 0 && !file_is_regular(path);
}

// On a file system with no locks this fails for everyone, so nothing there counts as a leftover.
static bool lock_folder(Arena *arena, const char *folder) {
    return flock(file_open(arena, folder, O_RDONLY | O_DIRECTORY), LOCK_EX | LOCK_NB) == 0;
}

static bool open_beside(Arena *arena, const char *path, const char *target,
                        Replacement *replacement, Diag *diag) {
    if (is_special(path))
        return fail(diag, "%s: not a regular file; name one for the output", path);
    *replacement = (Replacement){.path = path, .target = target, .fd = -1};
    replacement->scratch = scratch_create_in(arena, path_folder(arena, target), diag);
    if (replacement->scratch) {
        lock_folder(arena, scratch_folder(replacement->scratch));
        replacement->temporary = scratch_path(replacement->scratch, "output");
        replacement->fd = file_open(arena, replacement->temporary, O_RDWR | O_CREAT);
    }
    return replacement->fd >= 0 || fail(diag, "%s: cannot write: %m", path);
}

bool replacement_open(Arena *arena, const char *path, Replacement *replacement, Diag *diag) {
    return open_beside(arena, path, path_resolved(arena, path), replacement, diag);
}

bool replacement_open_in_place(Arena *arena, const char *path, Replacement *replacement,
                               Diag *diag) {
    return open_beside(arena, path, path, replacement, diag);
}

static void copy_attributes(const Replacement *replacement, int from, Diag *diag) {
    SCOPED_ARENA(arena);
    char *names = arena_alloc(&arena, XATTR_LIST_MAX), *value = arena_alloc(&arena, XATTR_SIZE_MAX);
    ssize_t length = flistxattr(from, names, XATTR_LIST_MAX);
    for (const char *name = names; name - names < length; name += strlen(name) + 1) {
        ssize_t size = fgetxattr(from, name, value, XATTR_SIZE_MAX);
        if (size < 0 || fsetxattr(replacement->fd, name, value, (size_t)size, 0) != 0)
            warn(diag, "%s: lost its extended attribute %s (%m); set it again", replacement->path,
                 name);
    }
}

// In this order, because a change of owner clears the set-ID bits and the capabilities.
static void copy_metadata(const Replacement *replacement, const MappedFile *model, Diag *diag) {
    struct stat status;
    if (fstat(model->fd, &status) != 0)
        return;
    if (fchown(replacement->fd, status.st_uid, status.st_gid) != 0) {
        warn(diag, "%s: cannot keep owner %u and group %u (%m), or any set-ID bit; it is now yours",
             replacement->path, status.st_uid, status.st_gid);
        status.st_mode &= ~(mode_t)(S_ISUID | S_ISGID);
    }
    copy_attributes(replacement, model->fd, diag);
    if (fchmod(replacement->fd, status.st_mode & ALLPERMS) != 0)
        warn(diag, "%s: cannot keep mode %o (%m)", replacement->path, status.st_mode & ALLPERMS);
    if (replacement->keeps_dates &&
        futimens(replacement->fd, (struct timespec[]){status.st_atim, status.st_mtim}) != 0)
        warn(diag, "%s: cannot keep its date (%m)", replacement->path);
}

bool replacement_commit(const Replacement *replacement, const MappedFile *model, Diag *diag) {
    if (model)
        copy_metadata(replacement, model, diag);
    struct stat old;
    bool replaces_users_file = model && lstat(replacement->target, &old) == 0;
    // EINVAL is from a file system that has nothing to sync.
    if (replaces_users_file && fsync(replacement->fd) != 0 && errno != EINVAL)
        return fail(diag, "%s: cannot write: %m", replacement->path);
    if (!replacement->is_owed && !scratch_may_go_on(diag))
        return false;
    if (!file_finish_writing(replacement->fd) ||
        rename(replacement->temporary, replacement->target) != 0)
        return fail(diag, "%s: cannot write: %m", replacement->path);
    if (replaces_users_file && old.st_nlink - 1 > replacement->expected_links)
        warn(diag, "%s: its other hard links keep the old contents; link them again",
             replacement->path);
    return true;
}

bool replace_with_link(const char *path, const char *existing, Diag *diag) {
    if (file_same(path, existing))
        return true;
    SCOPED_ARENA(arena);
    Replacement replacement;
    if (!replacement_open_in_place(&arena, path, &replacement, diag))
        return false;
    const char *temporary = scratch_path(replacement.scratch, "link");
    return (linkat(AT_FDCWD, existing, AT_FDCWD, temporary, AT_SYMLINK_FOLLOW) == 0 &&
            rename(temporary, replacement.target) == 0) ||
           fail(diag, "%s: cannot make it a hard link to %s: %m", path, existing);
}

bool replace_file(const char *path, Bytes bytes, Diag *diag) {
    if (text_equal(path, "-"))
        return file_write_stream(stdout, bytes) ||
               fail(diag, "cannot write to standard output: %m");
    if (is_special(path)) // renaming over a device would destroy it
        return file_write(path, bytes, diag);
    SCOPED_ARENA(arena);
    Replacement replacement;
    return replacement_open(&arena, path, &replacement, diag) &&
           (file_write(replacement.temporary, bytes, diag) ||
            fail(diag, "%s: cannot write: %m", path)) &&
           replacement_commit(&replacement, NULL, diag);
}

// Null if it is no folder, or holds anything whose name does not match.
static const Strings *list_matching(Arena *arena, const char *folder, const char *pattern) {
    DIR *reader = opendir(folder);
    if (!reader)
        return NULL;
    Strings *paths = arena_new(arena, Strings);
    for (const struct dirent *entry; paths && (entry = readdir(reader));) {
        if (text_equal(entry->d_name, ".") || text_equal(entry->d_name, ".."))
            continue;
        vec_push(arena, paths, arena_printf(arena, "%s/%s", folder, entry->d_name));
        paths = fnmatch(pattern, entry->d_name, FNM_EXTMATCH) == 0 ? paths : NULL;
    }
    closedir(reader);
    return paths;
}

static bool is_private_folder(const char *path) {
    struct stat status;
    return lstat(path, &status) == 0 && S_ISDIR(status.st_mode) &&
           (status.st_mode & ACCESSPERMS) == S_IRWXU;
}

// The files in a replacement's folder; null for any other folder. A user's may have such a name
// too, as fatweld-source does, so all that it holds must be ours. libzip writes output.XXXXXX.
static const Strings *list_own_files(Arena *arena, const char *path) {
    if (fnmatch("fatweld-??????", path_base_name(path), 0) != 0 || !is_private_folder(path))
        return NULL;
    const Strings *inner = list_matching(arena, path, "0");
    return inner && inner->count && is_private_folder(inner->items[0])
               ? list_matching(arena, inner->items[0], "@(link|output?(.*))")
               : NULL;
}

bool replacement_owns_folder(const char *path) {
    SCOPED_ARENA(arena);
    return list_own_files(&arena, path) != NULL;
}

static void remove_leftover(const char *path, Diag *diag) {
    SCOPED_ARENA(arena);
    const Strings *files = list_own_files(&arena, path);
    if (!files || !lock_folder(&arena, path))
        return;
    vec_each (file, files)
        unlink(*file);
    if (rmdir(arena_printf(&arena, "%s/0", path)) == 0 && rmdir(path) == 0)
        note(diag, "%s: removed, as a killed run had left it", path);
    else
        warn(diag, "%s: a killed run left it, and it cannot be removed (%m); delete it", path);
}

void replacement_remove_leftovers(const char *folder, Diag *diag) {
    SCOPED_ARENA(arena);
    Strings paths = path_glob(&arena, folder, "fatweld-??????");
    vec_each (path, &paths)
        remove_leftover(*path, diag);
}
