// Reading a wheel. Opening one lists its members, holds their sizes to our limits, and reads the
// start of each to find those that may hold device code. Those are unpacked later, each on its own.
#include "base/input_limits.h"
#include "base/pieces.h"
#include "container/catalog.h"
#include "tree/archive_handle.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>

enum {
    START_SIZE = 4096, // enough to tell a file's kind, even past the comments that open PTX
};

bool wheel_has_magic(const char *path) {
    SCOPED_ARENA(arena);
    MappedFile file;
    return file_map(&arena, path, &file, &(Diag){.arena = &arena}) &&
           bytes_start_with(file.bytes, "PK\3\4");
}

static bool list_members(Arena *arena, zip_t *archive, const char *path, WheelMember *members,
                         uint64_t count, Diag *diag) {
    SCOPED_ARENA(temporary);
    Map names = {0};
    uint64_t total = 0;
    for (uint64_t i = 0; i < count; i++) {
        zip_stat_t status;
        if (zip_stat_index(archive, i, 0, &status) != 0)
            return fail(diag, "%s: damaged wheel: %s; build or download it again", path,
                        zip_strerror(archive));
        members[i] = (WheelMember){arena_printf(arena, "%s", status.name),
                                   arena_printf(arena, "%s/%s", path, status.name),
                                   i,
                                   status.size,
                                   status.comp_size,
                                   status.comp_method != ZIP_CM_STORE};
        total += status.size;
        if (status.size > LIMIT_WHEEL_MEMBER_SIZE || total > LIMIT_WHEEL_SIZE)
            return fail(diag,
                        "%s: it expands to %" PRIu64 " bytes, which passes the limit of %d GiB for "
                        "a member or %d GiB for a wheel; unpack the wheel, and give its folder",
                        members[i].title, members[i].size, (int)(LIMIT_WHEEL_MEMBER_SIZE >> 30),
                        (int)(LIMIT_WHEEL_SIZE >> 30));
        if (map_get(&names, members[i].name))
            return fail(diag, "%s: the wheel has two members of that name; build it again",
                        members[i].title);
        map_put(&temporary, &names, members[i].name, &members[i]);
    }
    return true;
}

// A member that cannot be read is taken too, so that unpacking it says what is wrong.
static bool may_hold_device_code(zip_t *archive, const WheelMember *member) {
    uint8_t start[START_SIZE];
    zip_file_t *file = zip_fopen_index(archive, member->index, 0);
    zip_int64_t size = file ? zip_fread(file, start, sizeof start) : -1;
    if (file)
        zip_fclose(file);
    return size < 0 || catalog_may_know_kind((Bytes){start, (size_t)size});
}

bool wheel_open(Arena *arena, const char *path, Wheel *wheel, Diag *diag) {
    SCOPED_ARENA(temporary);
    MappedFile file;
    zip_t **archive = archive_handle_open(&temporary, path, ZIP_RDONLY, diag);
    if (!archive || !file_map(&temporary, path, &file, diag))
        return false;
    *wheel = (Wheel){path, file.bytes.size, .archives = archive_pool_new(arena, path)};
    uint64_t count = (uint64_t)zip_get_num_entries(*archive, 0);
    WheelMember *members = arena_array(&temporary, WheelMember, count);
    if (!list_members(arena, *archive, path, members, count, diag))
        return false;
    for (const WheelMember *member = members; member < members + count; member++) {
        if (fnmatch("*.dist-info/RECORD", member->name, FNM_PATHNAME) == 0) {
            if (wheel->record.name)
                return fail(diag, "%s: it has two .dist-info folders; build it again", path);
            wheel->record = *member;
        } else if (!fnmatch("*.dist-info/RECORD.@(jws|p7s)", member->name,
                            FNM_PATHNAME | FNM_EXTMATCH)) {
            wheel->signature = member->name;
        } else if (member->size && may_hold_device_code(*archive, member)) {
            vec_push(arena, &wheel->candidates, *member);
        }
    }
    return true;
}

typedef struct {
    int fd;
    uint64_t size;
} Unpacked;

static bool cannot_write(Diag *diag) {
    return fail(diag, "cannot write a temporary file: %m; set TMPDIR");
}

static bool append(void *context, Bytes piece, Diag *diag) {
    Unpacked *file = context;
    file->size += piece.size;
    return scratch_may_go_on(diag) &&
           (piece_write(piece_of_memory(piece), file->fd, file->size - piece.size) ||
            cannot_write(diag));
}

bool wheel_unpack(const Wheel *wheel, const WheelMember *member, const char *path, Diag *diag) {
    SCOPED_ARENA(arena);
    Unpacked file = {.fd = file_open(&arena, path, O_WRONLY | O_CREAT)};
    if (file.fd < 0)
        return cannot_write(diag);
    zip_t *archive = archive_pool_borrow(&arena, wheel->archives, diag);
    return archive && archive_handle_read(archive, member, append, &file, diag) &&
           (file_finish_writing(file.fd) || cannot_write(diag));
}
