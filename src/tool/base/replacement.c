// The new contents are written in a private folder beside the target. That is on the same file
// system, so one rename puts them in place.
#include "base/replacement.h"

#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

static bool is_special(const char *path) {
    return access(path, F_OK) == 0 && !file_is_regular(path);
}

bool replacement_open(Arena *arena, const char *path, Replacement *replacement, Diag *diag) {
    if (is_special(path))
        return fail(diag, "%s: not a regular file; name one for the output", path);
    char *resolved = realpath(path, NULL);
    const char *target = arena_printf(arena, "%s", resolved ? resolved : path);
    free(resolved);
    *replacement = (Replacement){.path = path, .target = target, .fd = -1};
    replacement->scratch = scratch_create_in(
        arena, arena_printf(arena, "%.*s.", (int)(path_base_name(target) - target), target), diag);
    if (replacement->scratch) {
        replacement->temporary = scratch_path(replacement->scratch, "output");
        replacement->fd = file_open(arena, replacement->temporary, O_RDWR | O_CREAT);
    }
    return replacement->fd >= 0 || fail(diag, "%s: cannot write: %m", path);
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
}

bool replacement_commit(const Replacement *replacement, const MappedFile *model, Diag *diag) {
    if (model)
        copy_metadata(replacement, model, diag);
    struct stat old;
    bool replaces_users_file = model && stat(replacement->target, &old) == 0;
    // EINVAL is from a file system that has nothing to sync.
    if (replaces_users_file && fsync(replacement->fd) != 0 && errno != EINVAL)
        return fail(diag, "%s: cannot write: %m", replacement->path);
    if (!scratch_may_go_on(diag))
        return false;
    if (!file_finish_writing(replacement->fd) ||
        rename(replacement->temporary, replacement->target) != 0)
        return fail(diag, "%s: cannot write: %m", replacement->path);
    if (replaces_users_file && old.st_nlink > 1 + replacement->links_to_follow)
        warn(diag, "%s: its other hard links keep the old contents; link them again",
             replacement->path);
    return true;
}

bool replace_with_link(const char *path, const char *existing, Diag *diag) {
    if (file_same(path, existing))
        return true;
    SCOPED_ARENA(arena);
    Replacement replacement;
    if (!replacement_open(&arena, path, &replacement, diag))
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
