#include "base/file.h"

#include "base/scratch.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static void unmap(void *memory) {
    const Bytes *mapping = memory;
    munmap((void *)mapping->data, mapping->size);
}

static bool read_stream(Arena *arena, int fd, Bytes *bytes) {
    Buffer contents = {.arena = arena};
    char chunk[1 << 16];
    ssize_t count;
    while ((count = read(fd, chunk, sizeof chunk)) > 0)
        buffer_add(&contents, chunk, (size_t)count);
    *bytes = buffer_bytes(&contents);
    return count == 0;
}

static bool read_open_file(Arena *arena, int fd, Bytes *bytes) {
    struct stat status;
    if (fstat(fd, &status) != 0)
        return false;
    if (!S_ISREG(status.st_mode) || status.st_size == 0)
        return read_stream(arena, fd, bytes);
    const void *data = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (data == MAP_FAILED)
        return false;
    *bytes = (Bytes){data, (size_t)status.st_size};
    *(Bytes *)arena_own(arena, sizeof(Bytes), unmap) = *bytes;
    return true;
}

bool file_read(Arena *arena, const char *path, Bytes *bytes, Diag *diag) {
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return fail(diag, "%s: cannot open: %m", path);
    bool done = read_open_file(arena, fd, bytes) || fail(diag, "%s: cannot read: %m", path);
    close(fd);
    return done;
}

static bool write_stream(FILE *stream, Bytes bytes) {
    return (!bytes.size || fwrite(bytes.data, bytes.size, 1, stream) == 1) && fflush(stream) == 0;
}

static bool write_path(const char *path, Bytes bytes) {
    FILE *stream = fopen(path, "we");
    if (!stream)
        return false;
    bool written = write_stream(stream, bytes);
    return fclose(stream) == 0 && written;
}

bool file_write(const char *path, Bytes bytes, Diag *diag) {
    return write_path(path, bytes) || fail(diag, "%s: cannot write: %m", path);
}

bool file_replace(const char *path, Bytes bytes, Diag *diag) {
    if (text_equal(path, "-"))
        return write_stream(stdout, bytes) || fail(diag, "cannot write to standard output: %m");
    // Renaming over a device or a symbolic link would destroy it.
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return file_write(path, bytes, diag);
    SCOPED_ARENA(arena);
    char *resolved = realpath(path, NULL);
    const char *target = arena_printf(&arena, "%s", resolved ? resolved : path);
    free(resolved);

    const char *folder =
        arena_printf(&arena, "%.*s.", (int)(path_base_name(target) - target), target);
    Scratch *scratch = scratch_create_in(&arena, folder, diag);
    const char *temporary = scratch ? scratch_path(scratch, "output") : NULL;
    if (!temporary || !write_path(temporary, bytes) || rename(temporary, target) != 0)
        return fail(diag, "%s: cannot write: %m", path);
    return true;
}

bool file_is_regular(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

bool file_same(const char *left, const char *right) {
    struct stat a, b;
    return stat(left, &a) == 0 && stat(right, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

const char *path_base_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}
