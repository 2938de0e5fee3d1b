// Writes pieces at their offsets in a new file. Memory goes by pwrite, and parts of other files by
// sendfile. Zeros and the source's holes are skipped, so that they stay holes.
#include "base/pieces.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/sendfile.h>
#include <unistd.h>

struct Spool {
    const char *path;
    int fd;
    _Atomic uint64_t size;
};

Piece piece_of_memory(Bytes bytes) {
    return (Piece){.data = bytes.data, .fd = -1, .size = bytes.size};
}

Piece piece_of_file(const MappedFile *file, Bytes part) {
    return (Piece){.fd = file->fd,
                   .offset = part.size ? (uint64_t)(part.data - file->bytes.data) : 0,
                   .size = part.size};
}

Piece piece_of_zeros(uint64_t size) {
    return (Piece){.fd = -1, .size = size};
}

uint64_t pieces_add(Arena *arena, Pieces *pieces, Piece piece) {
    vec_push(arena, &pieces->list, piece);
    pieces->size += piece.size;
    return pieces->size - piece.size;
}

Pieces pieces_of(Arena *arena, Piece piece) {
    Pieces pieces = {0};
    pieces_add(arena, &pieces, piece);
    return pieces;
}

static bool write_memory(Piece piece, int fd, uint64_t offset) {
    for (uint64_t done = 0; done < piece.size;) {
        ssize_t count = pwrite(fd, piece.data + done, piece.size - done, (off_t)(offset + done));
        if (count <= 0)
            return false;
        done += (uint64_t)count;
    }
    return true;
}

static bool copy_range(int from, off_t start, off_t end, int to, off_t offset) {
    if (lseek(to, offset, SEEK_SET) < 0)
        return false;
    while (start < end) {
        errno = ENODATA; // the cause to report if the source ends early, which sets no errno
        if (TEMP_FAILURE_RETRY(sendfile(to, from, &start, (size_t)(end - start))) <= 0)
            return false;
    }
    return true;
}

static bool write_file_part(Piece piece, int fd, uint64_t offset) {
    off_t end = (off_t)(piece.offset + piece.size);
    for (off_t start = (off_t)piece.offset, hole; start < end; start = hole) {
        start = lseek(piece.fd, start, SEEK_DATA);
        if (start < 0 || start >= end)
            return start >= 0 || errno == ENXIO;
        hole = lseek(piece.fd, start, SEEK_HOLE);
        if (hole < 0 || !copy_range(piece.fd, start, hole < end ? hole : end, fd,
                                    (off_t)(offset - piece.offset) + start))
            return false;
    }
    return true;
}

bool piece_write(Piece piece, int fd, uint64_t offset) {
    return piece.data ? write_memory(piece, fd, offset)
                      : piece.fd < 0 || write_file_part(piece, fd, offset);
}

bool pieces_write(const Pieces *pieces, int fd, uint64_t offset) {
    vec_each (piece, &pieces->list) {
        if (!piece_write(*piece, fd, offset))
            return false;
        offset += piece->size;
    }
    return true;
}

static bool read_file_part(Piece piece, uint8_t *out) {
    for (uint64_t done = 0; done < piece.size;) {
        errno = ENODATA; // the cause to report if the source ends early, which sets no errno
        ssize_t count =
            pread(piece.fd, out + done, piece.size - done, (off_t)(piece.offset + done));
        if (count <= 0)
            return false;
        done += (uint64_t)count;
    }
    return true;
}

bool pieces_read(Arena *arena, const Pieces *pieces, Bytes *bytes) {
    uint8_t *out = arena_alloc(arena, pieces->size);
    *bytes = (Bytes){out, pieces->size};
    vec_each (piece, &pieces->list) {
        if (piece->data)
            memcpy(out, piece->data, piece->size);
        else if (piece->fd >= 0 && !read_file_part(*piece, out))
            return false;
        out += piece->size;
    }
    return true;
}

Spool *spool_create(Arena *arena, Scratch *scratch, Diag *diag) {
    Spool *spool = arena_new(arena, Spool);
    spool->path = scratch_path(scratch, "spool");
    spool->fd = file_open(arena, spool->path, O_RDWR | O_CREAT);
    if (spool->fd >= 0) {
        unlink(spool->path); // so that even a killed run leaves none of it
        return spool;
    }
    diag_set_error(diag, "%s: cannot write: %m", spool->path);
    return NULL;
}

bool spool_add(Spool *spool, Bytes bytes, Piece *piece, Diag *diag) {
    *piece = (Piece){
        .fd = spool->fd, .offset = atomic_fetch_add(&spool->size, bytes.size), .size = bytes.size};
    return write_memory(piece_of_memory(bytes), spool->fd, piece->offset) ||
           fail(diag, "cannot write a temporary file: %m");
}
