// Writing a wheel with some members changed.
//
// libzip compresses only as it closes an archive, on one thread. So each changed member is deflated
// beforehand, into one spool, and libzip is given a source that says it is compressed already.
#include "base/input_limits.h"
#include "tree/archive_handle.h"

#define ZLIB_CONST
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>

enum {
    USUAL_LEVEL = 6, // as zip and Python have it
    SMALLEST_LEVEL = 9,
    STEP = 1 << 20,
};

// What a member keeps when its contents change.
typedef struct {
    zip_stat_t status;
    zip_uint8_t system;
    zip_uint32_t attributes;
} Traits;

static bool read_traits(zip_t *archive, uint64_t index, Traits *traits) {
    return zip_stat_index(archive, index, 0, &traits->status) == 0 &&
           zip_file_get_external_attributes(archive, index, 0, &traits->system,
                                            &traits->attributes) == 0;
}

static bool set_traits(zip_t *archive, uint64_t index, const Traits *traits) {
    int method = traits->status.comp_method == ZIP_CM_STORE ? ZIP_CM_STORE : ZIP_CM_DEFLATE;
    return zip_set_file_compression(archive, index, method, 0) == 0 &&
           zip_file_set_mtime(archive, index, traits->status.mtime, 0) == 0 &&
           zip_file_set_external_attributes(archive, index, 0, traits->system,
                                            traits->attributes) == 0;
}

static bool cannot_write(zip_t *archive, Diag *diag) {
    return fail(diag, "cannot write: %s", zip_strerror(archive));
}

typedef struct {
    Arena *arena;
    Spool *spool;
    WheelChange *change;
    z_stream stream;
    uint8_t *room; // for what deflate gives
} Packer;

static bool keep(Packer *packer, Bytes packed, Diag *diag) {
    Piece piece;
    if (!spool_add(packer->spool, packed, &piece, diag))
        return false;
    if (piece.size)
        pieces_add(packer->arena, &packer->change->packed, piece);
    return true;
}

static bool pack(Packer *packer, Bytes plain, bool is_last, Diag *diag) {
    WheelChange *change = packer->change;
    change->checksum = (uint32_t)crc32(change->checksum, plain.data, (uInt)plain.size);
    if (!change->member->is_compressed)
        return keep(packer, plain, diag);
    z_stream *stream = &packer->stream;
    stream->next_in = plain.data, stream->avail_in = (uInt)plain.size;
    do {
        stream->next_out = packer->room, stream->avail_out = STEP;
        deflate(stream, is_last ? Z_FINISH : Z_NO_FLUSH);
        if (!keep(packer, (Bytes){packer->room, STEP - stream->avail_out}, diag))
            return false;
    } while (!stream->avail_out);
    return true;
}

static void end_packer(void *memory) {
    Packer *packer = memory;
    deflateEnd(&packer->stream);
    free(packer->room);
}

bool wheel_prepare_change(Arena *arena, const WheelMember *member, const char *contents,
                          bool is_smallest, Spool *spool, WheelChange *change, Diag *diag) {
    SCOPED_ARENA(temporary);
    MappedFile file;
    if (!file_map(&temporary, contents, &file, diag))
        return false;
    *change = (WheelChange){member, .row = record_row_of(arena, member->name, &file)};
    Packer *packer = arena_own(&temporary, sizeof *packer, end_packer);
    *packer = (Packer){arena, spool, change, .room = malloc(STEP)};
    if (!packer->room ||
        deflateInit2(&packer->stream, is_smallest ? SMALLEST_LEVEL : USUAL_LEVEL, Z_DEFLATED,
                     -MAX_WBITS, MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
        abort(); // it is out of memory
    for (size_t at = 0; at < file.bytes.size; at += STEP) {
        size_t rest = file.bytes.size - at;
        Bytes plain = {file.bytes.data + at, rest < STEP ? rest : STEP};
        if (!scratch_may_go_on(diag) || !pack(packer, plain, rest <= STEP, diag))
            return false;
        file_forget(&file, plain);
    }
    return true;
}

typedef struct {
    const WheelChange *change;
    size_t piece;  // that is being read
    uint64_t done; // of that piece
    zip_error_t error;
} PackedSource;

static zip_int64_t read_packed(PackedSource *source, void *out, uint64_t room) {
    const Pieces *packed = &source->change->packed;
    if (source->piece == packed->list.count)
        return 0;
    Piece piece = packed->list.items[source->piece];
    uint64_t rest = piece.size - source->done;
    ssize_t count =
        pread(piece.fd, out, rest < room ? rest : room, (off_t)(piece.offset + source->done));
    if (count <= 0) {
        zip_error_set(&source->error, ZIP_ER_READ, errno);
        return -1;
    }
    source->done += (uint64_t)count;
    if (source->done == piece.size)
        source->piece++, source->done = 0;
    return count;
}

static zip_int64_t describe_packed(const WheelChange *change, zip_stat_t *status) {
    zip_stat_init(status);
    status->valid = ZIP_STAT_SIZE | ZIP_STAT_COMP_SIZE | ZIP_STAT_COMP_METHOD | ZIP_STAT_CRC;
    status->size = change->row.size;
    status->comp_size = change->packed.size;
    status->comp_method = change->member->is_compressed ? ZIP_CM_DEFLATE : ZIP_CM_STORE;
    status->crc = change->checksum;
    return sizeof *status;
}

static zip_int64_t serve_packed(void *state, void *data, zip_uint64_t size,
                                zip_source_cmd_t command) {
    PackedSource *source = state;
    switch (command) {
    case ZIP_SOURCE_OPEN:
        source->piece = source->done = 0;
        return 0;
    case ZIP_SOURCE_READ:
        return read_packed(source, data, size);
    case ZIP_SOURCE_STAT:
        return describe_packed(source->change, data);
    case ZIP_SOURCE_ERROR:
        return zip_error_to_data(&source->error, data, size);
    case ZIP_SOURCE_SUPPORTS:
        return ZIP_SOURCE_SUPPORTS_READABLE;
    default: // closing and freeing, which the arena does
        return 0;
    }
}

// Gives a member new contents. The source is the archive's to free from here on, even on failure.
static bool replace(zip_t *archive, uint64_t index, zip_source_t *source, Diag *diag) {
    Traits traits;
    if (!source || !read_traits(archive, index, &traits) ||
        zip_file_replace(archive, index, source, 0) != 0) {
        zip_source_free(source);
        return cannot_write(archive, diag);
    }
    return set_traits(archive, index, &traits) || cannot_write(archive, diag);
}

static bool append(void *buffer, Bytes piece, Diag *diag) {
    buffer_add_bytes(buffer, piece);
    return ((Buffer *)buffer)->size <= LIMIT_RECORD_SIZE ||
           fail(diag, "its RECORD passes the limit of %d MiB", LIMIT_RECORD_SIZE >> 20);
}

static bool write_changes(const Wheel *wheel, const WheelChanges *changes, const char *path,
                          Diag *diag) {
    SCOPED_ARENA(sources); // declared first, so that it outlives the archive that reads from it
    SCOPED_ARENA(arena);
    Buffer old_record = {.arena = &sources};
    zip_t **archive = archive_handle_open(&arena, path, 0, diag);
    if (!archive || !archive_handle_read(*archive, &wheel->record, append, &old_record, diag))
        return false;
    RecordRows rows = {0};
    vec_each (change, changes) {
        PackedSource *source = arena_new(&sources, PackedSource);
        source->change = change;
        if (!replace(*archive, change->member->index,
                     zip_source_function(*archive, serve_packed, source), diag))
            return false;
        vec_push(&arena, &rows, change->row);
    }
    Bytes record = record_update(&sources, buffer_bytes(&old_record), &rows);
    return replace(*archive, wheel->record.index,
                   zip_source_buffer(*archive, record.data, record.size, 0), diag) &&
           archive_handle_close(archive, diag);
}

// libzip reads the archive at a path, writes a new one beside it, and renames that over the path.
// With a symbolic link to the input there, it replaces only the link.
bool wheel_write(const Wheel *wheel, const WheelChanges *changes, const char *path, Diag *diag) {
    char *input = realpath(wheel->path, NULL);
    unlink(path);
    bool is_linked = input && symlink(input, path) == 0;
    free(input);
    return (is_linked ? write_changes(wheel, changes, path, diag)
                      : fail(diag, "cannot write: %m")) ||
           fail_in(diag, wheel->path);
}
