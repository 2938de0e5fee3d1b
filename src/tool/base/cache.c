// An entry is a file named after its key, and holds a checksum and the value. Entries are spread
// over sixteen folders, or shelves. Storing one trims its shelf to that shelf's share of the limit,
// dropping those that were used longest ago.
#include "base/cache.h"

#include "base/file.h"
#include "base/text.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

// With shelves, a store has to list only a sixteenth of the entries.
enum {
    SHELF_COUNT = 16,
    KEY_DIGITS = 32,
};

#define DEFAULT_SIZE_LIMIT ((uint64_t)2 << 30)

void cache_key_add(CacheKey *key, Bytes part) {
    XXH128_hash_t of_part = XXH3_128bits(part.data, part.size);
    const uint64_t both[] = {key->low, key->high, of_part.low64, of_part.high64};
    XXH128_hash_t hash = XXH3_128bits(both, sizeof both);
    *key = (CacheKey){hash.low64, hash.high64};
}

void cache_key_add_text(CacheKey *key, const char *text) {
    cache_key_add(key, bytes_of_string(text));
}

void cache_key_add_tool(CacheKey *key, const char *path) {
    struct stat status = {0};
    (void)stat(path, &status);
    const int64_t stamp[] = {status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
    cache_key_add(key, (Bytes){(const uint8_t *)stamp, sizeof stamp});
}

bool cache_open(Arena *arena, Cache *cache, Diag *diag) {
    const char *folder = getenv("FATWELD_CACHE_DIR"), *size = getenv("FATWELD_CACHE_SIZE");
    const char *caches = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    if (!folder && caches && *caches)
        folder = arena_printf(arena, "%s/fatweld", caches);
    else if (!folder && home && *home)
        folder = arena_printf(arena, "%s/.cache/fatweld", home);
    *cache = (Cache){folder && *folder ? folder : NULL, DEFAULT_SIZE_LIMIT};
    return !size || !*size || text_to_size(size, &cache->size_limit) ||
           fail(diag, "FATWELD_CACHE_SIZE takes a size such as 500M or 4G, not '%s'", size);
}

static const char *shelf_of(Arena *arena, const Cache *cache, CacheKey key) {
    return arena_printf(arena, "%s/%x", cache->folder, (unsigned)(key.low % SHELF_COUNT));
}

static const char *path_of(Arena *arena, const Cache *cache, CacheKey key) {
    return arena_printf(arena, "%s/%016" PRIx64 "%016" PRIx64, shelf_of(arena, cache, key),
                        key.high, key.low);
}

// The checksum covers the key too, so an entry under another's name is also a miss.
static CacheKey checksum(CacheKey key, Bytes value) {
    cache_key_add(&key, value);
    return key;
}

bool cache_get(Arena *arena, const Cache *cache, CacheKey key, Bytes *value) {
    SCOPED_ARENA(temporary);
    int fd = cache->folder
                 ? file_open(&temporary, path_of(&temporary, cache, key), O_RDONLY | O_NONBLOCK)
                 : -1;
    // Not mapped: on a network file system, another machine's trimming would be a fatal signal.
    Reader entry = {0};
    if (fd < 0 || !file_read_stream(arena, fd, &entry.bytes))
        return false;
    CacheKey stored;
    read_into(&entry, 0, &stored, sizeof stored);
    *value = read_rest(&entry, sizeof stored);
    CacheKey actual = checksum(key, *value);
    (void)futimens(fd, NULL); // so that it is trimmed last
    return !entry.overrun && stored.low == actual.low && stored.high == actual.high;
}

typedef struct {
    const char *path;
    uint64_t size;
    struct timespec used;
} Entry;

static int compare_newest_first(const void *left, const void *right) {
    struct timespec a = ((const Entry *)left)->used, b = ((const Entry *)right)->used;
    return a.tv_sec != b.tv_sec ? ORDER(b.tv_sec, a.tv_sec) : ORDER(b.tv_nsec, a.tv_nsec);
}

// What a killed writer left counts as an entry, and so goes in its turn. Other files are not ours.
static void trim(Arena *arena, const char *shelf, uint64_t limit) {
    DIR *folder = opendir(shelf);
    if (!folder)
        return;
    VEC(Entry) entries = {0};
    for (const struct dirent *item; (item = readdir(folder));) {
        const char *path = arena_printf(arena, "%s/%s", shelf, item->d_name);
        struct stat status;
        if (strspn(item->d_name, "0123456789abcdef") == KEY_DIGITS && lstat(path, &status) == 0)
            vec_push(arena, &entries, (Entry){path, (uint64_t)status.st_size, status.st_mtim});
    }
    closedir(folder);
    vec_sort(&entries, compare_newest_first);
    uint64_t total = 0;
    vec_each (entry, &entries) {
        total += entry->size <= limit ? entry->size : 0;
        if (total > limit || entry->size > limit)
            unlink(entry->path);
    }
}

void cache_put(const Cache *cache, CacheKey key, Bytes value, Diag *diag) {
    if (!cache->folder)
        return;
    SCOPED_ARENA(arena);
    const char *shelf = shelf_of(&arena, cache, key), *path = path_of(&arena, cache, key);
    uint64_t random = 0; // process numbers repeat from machine to machine
    bool has_name = getrandom(&random, sizeof random, 0) == sizeof random;
    const char *temporary = arena_printf(&arena, "%s.%" PRIx64, path, random);
    CacheKey sum = checksum(key, value);
    Buffer entry = {.arena = &arena};
    buffer_add(&entry, &sum, sizeof sum);
    buffer_add_bytes(&entry, value);
    // Another link's trimming may take the temporary, which is no fault.
    if (has_name && folder_make(shelf) &&
        file_write(temporary, buffer_bytes(&entry), &(Diag){.arena = &arena}))
        (void)rename(temporary, path);
    else
        warn(diag,
             "%s: cannot write to the cache: %m; set FATWELD_CACHE_DIR to another folder, or to "
             "nothing",
             cache->folder);
    unlink(temporary);
    trim(&arena, shelf, cache->size_limit / SHELF_COUNT);
}
