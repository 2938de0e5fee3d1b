// Ties libzip's handles to arenas, and turns its errors into messages. A member is read in pieces
// and held to its stated size, so a wheel cannot fill the disk by lying about it.
#include "tree/archive_handle.h"

#include <inttypes.h>
#include <pthread.h>

enum {
    PIECE_SIZE = 1 << 18,
};

static void discard(void *archive) {
    if (*(zip_t **)archive)
        zip_discard(*(zip_t **)archive);
}

zip_t **archive_handle_open(Arena *arena, const char *path, int flags, Diag *diag) {
    zip_t **archive = arena_own(arena, sizeof(zip_t *), discard);
    int code;
    *archive = zip_open(path, flags, &code);
    if (*archive)
        return archive;
    zip_error_t error;
    zip_error_init_with_code(&error, code);
    diag_set_error(diag, "%s: cannot open it as a wheel: %s; build or download it again", path,
                   zip_error_strerror(&error));
    zip_error_fini(&error);
    return NULL;
}

bool archive_handle_close(zip_t **archive, Diag *diag) {
    if (zip_close(*archive) != 0)
        return fail(diag, "cannot write: %s", zip_strerror(*archive));
    *archive = NULL;
    return true;
}

struct ArchivePool {
    const char *path;
    pthread_mutex_t lock;
    Arena arena; // owns the handles
    VEC(zip_t *) idle;
};

static void free_pool(void *pool) {
    arena_free(&((ArchivePool *)pool)->arena);
}

ArchivePool *archive_pool_new(Arena *arena, const char *path) {
    ArchivePool *pool = arena_own(arena, sizeof *pool, free_pool);
    *pool = (ArchivePool){path, .lock = PTHREAD_MUTEX_INITIALIZER};
    return pool;
}

typedef struct {
    ArchivePool *pool;
    zip_t *archive;
} Loan;

static void give_back(void *memory) {
    const Loan *loan = memory;
    pthread_mutex_lock(&loan->pool->lock);
    vec_push(&loan->pool->arena, &loan->pool->idle, loan->archive);
    pthread_mutex_unlock(&loan->pool->lock);
}

zip_t *archive_pool_borrow(Arena *arena, ArchivePool *pool, Diag *diag) {
    pthread_mutex_lock(&pool->lock);
    zip_t **handle = pool->idle.count
                         ? &pool->idle.items[--pool->idle.count]
                         : archive_handle_open(&pool->arena, pool->path, ZIP_RDONLY, diag);
    zip_t *archive = handle ? *handle : NULL;
    pthread_mutex_unlock(&pool->lock);
    if (archive)
        *(Loan *)arena_own(arena, sizeof(Loan), give_back) = (Loan){pool, archive};
    return archive;
}

static bool damaged(const WheelMember *member, const char *problem, Diag *diag) {
    return fail(diag, "%s: damaged member: %s; build or download the wheel again", member->title,
                problem);
}

static bool read_pieces(zip_file_t *file, const WheelMember *member, MemberSink *sink,
                        void *context, Diag *diag) {
    SCOPED_ARENA(arena);
    uint8_t *piece = arena_alloc(&arena, PIECE_SIZE);
    for (uint64_t done = 0;;) {
        zip_int64_t size = zip_fread(file, piece, PIECE_SIZE);
        if (size < 0)
            return damaged(member, zip_file_strerror(file), diag);
        done += (uint64_t)size;
        if (done > member->size || (!size && done < member->size))
            return damaged(member,
                           arena_printf(&arena,
                                        "it does not expand to its stated %" PRIu64 " bytes",
                                        member->size),
                           diag);
        if (!size)
            return true;
        if (!sink(context, (Bytes){piece, (size_t)size}, diag))
            return false;
    }
}

bool archive_handle_read(zip_t *archive, const WheelMember *member, MemberSink *sink, void *context,
                         Diag *diag) {
    zip_file_t *file = zip_fopen_index(archive, member->index, 0);
    if (!file)
        return damaged(member, zip_strerror(archive), diag);
    bool is_read = read_pieces(file, member, sink, context, diag);
    zip_fclose(file);
    return is_read;
}
