#include "runtime/maps/basics.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#pragma weak syscall
#pragma weak __errno_location

static void *or_stop(void *memory) {
    if (!memory)
        fatweld_rt_stop("there is no memory left on the host to keep track of mapped objects");
    return memory;
}

void *fatweld_rt_resize(void *memory, size_t size) {
    return or_stop(realloc(memory, size));
}

void *fatweld_rt_zeroed(size_t size) {
    return or_stop(calloc(1, size));
}

// The lanes do not wait for each other, so this keeps up with memory.
uint64_t fatweld_rt_hash(Range bytes) {
    enum {
        STRIDE = 4 * sizeof(uint64_t)
    };
    uint64_t lanes[4] = {1, 2, 3, 4}, words[4];
    for (; range_size(bytes) >= STRIDE; bytes.begin += STRIDE) {
        memcpy(words, bytes.begin, STRIDE);
        for (size_t i = 0; i < 4; i++)
            lanes[i] = hash_step(lanes[i], words[i]);
    }
    uint64_t hash = 0;
    for (size_t i = 0; i < 4; i++)
        hash = hash_step(hash, lanes[i]);
    for (; range_size(bytes) >= sizeof *words; bytes.begin += sizeof *words) {
        memcpy(words, bytes.begin, sizeof *words);
        hash = hash_step(hash, words[0]);
    }
    for (; bytes.begin < bytes.end; bytes.begin++)
        hash = hash_step(hash, (uint8_t)*bytes.begin);
    return hash;
}

// The kernel reads the signal set before it finds that the request is invalid, so this changes
// nothing. Unlike msync or mincore, it also tells a guard page from a readable one.
static bool page_is_readable(uintptr_t address) {
    int earlier = errno;
    bool is_readable =
        syscall(SYS_rt_sigprocmask, -1, address, NULL, sizeof(uint64_t)) != 0 && errno != EFAULT;
    errno = earlier;
    return is_readable;
}

bool fatweld_rt_is_readable(Readable *known, Range range) {
    enum {
        SMALLEST_PAGE = 4096,
        PLACES = sizeof known->pages / sizeof *known->pages
    };
    uintptr_t first = (uintptr_t)range.begin / SMALLEST_PAGE;
    if (!first || range_is_empty(range))
        return false;
    for (uintptr_t page = first; page <= ((uintptr_t)range.end - 1) / SMALLEST_PAGE; page++) {
        if (known->pages[page % PLACES] != page && !page_is_readable(page * SMALLEST_PAGE))
            return false;
        known->pages[page % PLACES] = page;
    }
    return true;
}
