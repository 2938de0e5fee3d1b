// Regular files are mapped read-only, and pipes are read into memory. Libraries run to gigabytes,
// so callers give pages back with file_forget once they have read them.
#include "base/file.h"

#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static void unmap(void *memory) {
    const Bytes *mapping = memory;
    munmap((void *)mapping->data, mapping->size);
}

bool file_read_stream(Arena *arena, int fd, Bytes *bytes) {
    Buffer contents = {.arena = arena};
    char chunk[1 << 16];
    ssize_t count;
    while ((count = TEMP_FAILURE_RETRY(read(fd, chunk, sizeof chunk))) > 0)
        buffer_add(&contents, chunk, (size_t)count);
    *bytes = buffer_bytes(&contents);
    return count == 0;
}

static bool map_open_file(Arena *arena, int fd, size_t size, Bytes *bytes) {
    // A small file is mostly read whole, and a fault costs more than mapping its few pages at once.
    const void *data =
        mmap(NULL, size, PROT_READ, MAP_PRIVATE | (size < 64 << 10 ? MAP_POPULATE : 0), fd, 0);
    if (data == MAP_FAILED)
        return false;
    *bytes = (Bytes){data, size};
    *(Bytes *)arena_own(arena, sizeof(Bytes), unmap) = *bytes;
    return true;
}

static bool read_open_file(Arena *arena, int fd, Bytes *bytes) {
    struct stat status;
    return fstat(fd, &status) == 0 && (S_ISREG(status.st_mode) && status.st_size
                                           ? map_open_file(arena, fd, (size_t)status.st_size, bytes)
                                           : file_read_stream(arena, fd, bytes));
}

bool file_read(Arena *arena, const char *path, Bytes *bytes, Diag *diag) {
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return fail(diag, "%s: cannot open: %m", path);
    bool done = read_open_file(arena, fd, bytes) || fail(diag, "%s: cannot read: %m", path);
    close(fd);
    return done;
}

static void close_descriptor(void *owned) {
    int *fd = owned;
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

static int *open_owned(Arena *arena, const char *path, int flags) {
    int *fd = arena_own(arena, sizeof *fd, close_descriptor);
    *fd = open(path, flags | O_CLOEXEC, 0666);
    return fd;
}

int file_open(Arena *arena, const char *path, int flags) {
    return *open_owned(arena, path, flags);
}

bool file_finish_writing(int fd) {
    int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    return copy >= 0 && close(copy) == 0;
}

void file_close(MappedFile *file) {
    close_descriptor(file->owned_fd);
    file->fd = -1;
}

bool file_map(Arena *arena, const char *path, MappedFile *file, Diag *diag) {
    int *fd = open_owned(arena, path, O_RDONLY | O_NONBLOCK);
    *file = (MappedFile){.path = path, .fd = *fd, .owned_fd = fd};
    if (file->fd < 0)
        return fail(diag, "%s: cannot open: %m", path);
    struct stat status;
    if (fstat(file->fd, &status) != 0 || !S_ISREG(status.st_mode))
        return fail(diag, "%s: not a regular file", path);
    return !status.st_size ||
           map_open_file(arena, file->fd, (size_t)status.st_size, &file->bytes) ||
           fail(diag, "%s: cannot read: %m", path);
}

void file_forget(const MappedFile *file, Bytes part) {
    // The kernel maps a page's neighbours along with it, up to this many bytes.
    const size_t around = 2 << 20;
    size_t offset = (uintptr_t)part.data - (uintptr_t)file->bytes.data;
    if (offset >= file->bytes.size)
        return;
    size_t start = offset / around * around, end = offset + part.size;
    madvise((void *)(file->bytes.data + start), end - start, MADV_DONTNEED);
}

bool file_find_u32(const MappedFile *file, Bytes part, uint32_t value, size_t *offset) {
    const size_t step = 4 << 20;
    for (; *offset < part.size; *offset += step) {
        size_t rest = part.size - *offset;
        Bytes chunk = {part.data + *offset,
                       rest < step + sizeof value ? rest : step + sizeof value - 1};
        const uint8_t *found = bytes_find(chunk, &value, sizeof value);
        if (found) {
            *offset = (size_t)(found - part.data);
            return true;
        }
        file_forget(file, chunk);
    }
    return false;
}

bool file_write_stream(FILE *stream, Bytes bytes) {
    return (!bytes.size || fwrite(bytes.data, bytes.size, 1, stream) == 1) && fflush(stream) == 0;
}

static bool write_path(const char *path, Bytes bytes) {
    FILE *stream = fopen(path, "we");
    if (!stream)
        return false;
    bool written = file_write_stream(stream, bytes);
    return fclose(stream) == 0 && written;
}

bool file_write(const char *path, Bytes bytes, Diag *diag) {
    return write_path(path, bytes) || fail(diag, "%s: cannot write: %m", path);
}

bool folder_make(const char *path) {
    SCOPED_ARENA(arena);
    for (const char *slash = path; *slash && (slash = strchr(slash + 1, '/'));)
        (void)mkdir(arena_strndup(&arena, path, (size_t)(slash - path)),
                    ACCESSPERMS); // a failure shows below
    return mkdir(path, ACCESSPERMS) == 0 || (errno == EEXIST && folder_exists(path));
}

bool folder_exists(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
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

const char *file_identity(Arena *arena, const struct stat *status) {
    return arena_printf(arena, "%jx:%jx", (uintmax_t)status->st_dev, (uintmax_t)status->st_ino);
}

const char *path_base_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *path_folder(Arena *arena, const char *path) {
    size_t length = (size_t)(path_base_name(path) - path);
    return length ? arena_strndup(arena, path, length > 1 ? length - 1 : 1) : ".";
}

const char *path_resolved(Arena *arena, const char *path) {
    char resolved[PATH_MAX];
    return arena_printf(arena, "%s", realpath(path, resolved) ? resolved : path);
}

const char *path_of_link_target(Arena *arena, const char *link) {
    char target[PATH_MAX] = "";
    if (readlink(link, target, sizeof target - 1) <= 0)
        return NULL;
    return arena_printf(arena, "%.*s%s", *target == '/' ? 0 : (int)(path_base_name(link) - link),
                        link, target);
}

Strings path_glob(Arena *arena, const char *folder, const char *pattern) {
    Buffer whole = {.arena = arena};
    for (; *folder; folder++)
        buffer_printf(&whole, strchr("\\*?[", *folder) ? "\\%c" : "%c", *folder);
    buffer_printf(&whole, "%s%s", text_ends_with(buffer_text(&whole), "/") ? "" : "/", pattern);
    Strings paths = {0};
    glob_t found;
    if (glob(buffer_text(&whole), GLOB_NOSORT, NULL, &found) != 0)
        return paths;
    for (size_t i = 0; i < found.gl_pathc; i++)
        vec_push(arena, &paths, arena_printf(arena, "%s", found.gl_pathv[i]));
    globfree(&found);
    strings_sort(&paths);
    return paths;
}

// The real path of the longest leading part that exists; or null. The caller frees it.
static char *real_path_of_existing_part(const char *path) {
    SCOPED_ARENA(arena);
    char *part = arena_printf(&arena, "%s%s", *path == '/' ? "" : "./", path);
    for (;;) {
        char *real = realpath(part, NULL), *last_slash = strrchr(part, '/');
        if (real || !last_slash)
            return real;
        *last_slash = 0;
    }
}

bool path_lies_in(const char *path, const char *folder) {
    char *outer = realpath(folder, NULL), *inner = real_path_of_existing_part(path);
    const char *rest = outer && inner ? text_after(inner, outer) : NULL;
    bool is_inside = rest && (!*rest || *rest == '/');
    free(outer);
    free(inner);
    return is_inside;
}
