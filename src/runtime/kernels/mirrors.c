// Keeps copies of the host's variables on a device, and moves only what has changed. A comparison
// with a snapshot costs a pass over host memory at each launch, and is never wrong.
#include "runtime/kernels/variables.h"

enum {
    PIECE = 1 << 16,        // bytes that are compared, and sent, as one
    FETCHED_PIECE = 1 << 22 // the most that comes back in one copy
};

void fatweld_rt_write_device(int device, void *to, const void *from, size_t size) {
    if (!fatweld_rt_copy_to(to, from, size, device))
        fatweld_rt_stop("cannot copy %zu bytes of a variable to device %d", size, device);
}

void fatweld_rt_read_device(int device, void *to, const void *from, size_t size) {
    if (!fatweld_rt_copy_from(to, from, size, device))
        fatweld_rt_stop("cannot copy %zu bytes of a variable from device %d", size, device);
}

void *fatweld_rt_device_memory(int device, size_t size, const char *name) {
    void *memory = TABLE_FUNCTION(omp_target_alloc)(size, device);
    if (!memory)
        fatweld_rt_stop("device %d has no room for %zu bytes of %s", device, size, name);
    return memory;
}

void fatweld_rt_free_mirror(int device, Mirror *mirror) {
    if (mirror->size)
        TABLE_FUNCTION(omp_target_free)(mirror->on_device, device);
    free(mirror->snapshot);
    *mirror = (Mirror){0};
}

void fatweld_rt_size_mirror(int device, Mirror *mirror, const char *bytes, size_t size,
                            const char *name) {
    if (mirror->size == size)
        return;
    fatweld_rt_free_mirror(device, mirror);
    if (!size)
        return;
    *mirror = (Mirror){fatweld_rt_device_memory(device, size, name),
                       memcpy(fatweld_rt_resize(NULL, size), bytes, size), size};
    fatweld_rt_write_device(device, mirror->on_device, mirror->snapshot, size);
    fatweld_rt_log("device %d: keeps a copy of %s, %zu bytes", device, name, size);
}

static size_t at_most(size_t size, size_t limit) {
    return size < limit ? size : limit;
}

void fatweld_rt_send_mirror(int device, Mirror *mirror, size_t offset, Range bytes) {
    char *snapshot = mirror->snapshot + offset;
    for (size_t first = 0, size = range_size(bytes), end; first < size; first = end + PIECE) {
        for (end = first; end < size && memcmp(bytes.begin + end, snapshot + end,
                                               at_most(size - end, PIECE)) != 0;)
            end = at_most(end + PIECE, size);
        memcpy(snapshot + first, bytes.begin + first, end - first);
        if (end > first)
            fatweld_rt_write_device(device, mirror->on_device + offset + first, snapshot + first,
                                    end - first);
    }
}

// Another thread may have written other elements meanwhile, so only what differs is stored.
static void take_changes(char *host, char *snapshot, const char *fetched, size_t size) {
    for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
        size_t count = at_most(size - at, sizeof(uint64_t));
        if (count == sizeof(uint64_t) && memcmp(fetched + at, snapshot + at, sizeof(uint64_t)) == 0)
            continue;
        for (size_t i = at; i < at + count; i++)
            if (fetched[i] != snapshot[i])
                host[i] = snapshot[i] = fetched[i];
    }
}

void fatweld_rt_fetch_mirror(int device, Mirror *mirror, size_t offset, Range bytes) {
    size_t size = range_size(bytes);
    char *fetched = size ? fatweld_rt_resize(NULL, at_most(size, FETCHED_PIECE)) : NULL;
    for (size_t at = 0; at < size; at += FETCHED_PIECE) {
        size_t count = at_most(size - at, FETCHED_PIECE);
        fatweld_rt_read_device(device, fetched, mirror->on_device + offset + at, count);
        take_changes(bytes.begin + at, mirror->snapshot + offset + at, fetched, count);
    }
    free(fetched);
}
