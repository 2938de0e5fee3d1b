// Writing a wheel with some members changed.
//
// libzip compresses only as it closes an archive, on one thread. So each changed member is first
// compressed into an archive of its own, from which the wheel then takes it as it is stored.
#include "base/input_limits.h"
#include "tree/archive_handle.h"
#include "tree/record.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    USUAL_LEVEL = 6, // as zip and Python have it
    SMALLEST_LEVEL = 9,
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

static bool set_traits(zip_t *archive, uint64_t index, const Traits *traits, uint32_t level) {
    return zip_set_file_compression(archive, index, traits->status.comp_method, level) == 0 &&
           zip_file_set_mtime(archive, index, traits->status.mtime, 0) == 0 &&
           zip_file_set_external_attributes(archive, index, 0, traits->system,
                                            traits->attributes) == 0;
}

static bool cannot_write(zip_t *archive, Diag *diag) {
    return fail(diag, "cannot write: %s", zip_strerror(archive));
}

static bool compress_alone(const char *contents, const char *path, const Traits *traits,
                           uint32_t level, Diag *diag) {
    SCOPED_ARENA(arena);
    zip_t **archive = archive_handle_open(&arena, path, ZIP_CREATE | ZIP_EXCL, diag);
    if (!archive)
        return false;
    zip_source_t *source = zip_source_file(*archive, contents, 0, 0);
    if (!source || zip_file_add(*archive, "member", source, 0) != 0) {
        zip_source_free(source);
        return cannot_write(*archive, diag);
    }
    return set_traits(*archive, 0, traits, level) ? archive_handle_close(archive, diag)
                                                  : cannot_write(*archive, diag);
}

bool wheel_prepare_change(const Wheel *wheel, const char *contents, bool is_smallest,
                          WheelChange *change, Diag *diag) {
    SCOPED_ARENA(arena);
    MappedFile file;
    zip_t **original = archive_handle_open(&arena, wheel->path, ZIP_RDONLY, diag);
    if (!original || !file_map(&arena, contents, &file, diag))
        return false;
    change->size = file.bytes.size;
    record_hash(&file, change->hash);
    Traits traits;
    uint32_t level = is_smallest ? SMALLEST_LEVEL : USUAL_LEVEL;
    bool is_prepared = read_traits(*original, change->member->index, &traits)
                           ? compress_alone(contents, change->archive, &traits, level, diag)
                           : cannot_write(*original, diag);
    return is_prepared || fail_in(diag, change->member->title);
}

// Gives a member new contents. The source is the archive's to free from here on, even on failure.
static bool replace(zip_t *archive, uint64_t index, zip_source_t *source, Diag *diag) {
    Traits traits;
    if (!source || !read_traits(archive, index, &traits) ||
        zip_file_replace(archive, index, source, 0) != 0) {
        zip_source_free(source);
        return cannot_write(archive, diag);
    }
    return set_traits(archive, index, &traits, 0) || cannot_write(archive, diag);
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
    vec_each (change, changes) {
        zip_t **holder = archive_handle_open(&sources, change->archive, ZIP_RDONLY, diag);
        if (!holder || !replace(*archive, change->member->index,
                                zip_source_zip(*archive, *holder, 0, 0, 0, -1), diag))
            return false;
    }
    Bytes record = record_update(&sources, buffer_bytes(&old_record), changes);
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
