#include "record.h"

#include <errno.h>
#include <link.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static FILE *open_or_abort(const char *path, const char *mode) {
    FILE *file = fopen(path, mode);
    if (!file)
        abort();
    return file;
}

void record(const char *format, ...) {
    if (setting("STANDIN_IS_QUIET", 0))
        return;
    FILE *log = open_or_abort("calls.log", "a");
    va_list args;
    va_start(args, format);
    (void)vfprintf(log, format, args);
    va_end(args);
    (void)fputc('\n', log);
    (void)fclose(log);
}

static int record_file(struct dl_phdr_info *file, size_t size, void *unused) {
    (void)size, (void)unused;
    record("loaded %s %#lx",
           *file->dlpi_name ? basename(file->dlpi_name) : program_invocation_short_name,
           file->dlpi_addr);
    return 0;
}

void record_loaded_files(void) {
    dl_iterate_phdr(record_file, NULL);
}

void save_image(const char *path, const void *bytes, size_t size) {
    FILE *file = open_or_abort(path, "w");
    (void)fwrite(bytes, size, 1, file);
    (void)fclose(file);
}

int setting(const char *name, int otherwise) {
    const char *value = getenv(name);
    return value ? (int)strtol(value, NULL, 10) : otherwise;
}

enum {
    MAX_RANGES = 256,
    CUDA_REGISTER_READ_ONLY = 8,
};

static struct {
    char *start, *end;
} ranges[MAX_RANGES];
static size_t range_count;

// The real driver pins pages for writing, unless it is told that they are read-only.
static bool is_writable(void *page) {
    return madvise(page, 1, MADV_POPULATE_WRITE) == 0;
}

// A test program may define this, to do what the real driver does in the middle of a call.
__attribute__((weak)) void standin_while_registering(void);

static int add_range(void *start, size_t size, unsigned flags) {
    char *end = (char *)start + size;
    if (setting("STANDIN_REGISTER_ERROR", 0) || range_count == MAX_RANGES)
        return setting("STANDIN_REGISTER_ERROR", CUDA_INVALID_VALUE);
    if (flags & CUDA_REGISTER_READ_ONLY ? !setting("STANDIN_TAKES_READ_ONLY", 1)
                                        : !is_writable(start))
        return CUDA_INVALID_VALUE;
    for (size_t i = 0; i < range_count; i++)
        if (ranges[i].start < end && (char *)start < ranges[i].end)
            return CUDA_ALREADY_REGISTERED;
    ranges[range_count].start = start;
    ranges[range_count++].end = end;
    record("register-pages %p %zu flags %u", start, size, flags);
    return CUDA_OK;
}

// ThreadSanitizer does not see this lock, so it cannot hide a race in the caller.
int register_pages(void *start, size_t size, unsigned flags) {
    static atomic_flag is_busy;
    if (standin_while_registering)
        standin_while_registering();
    while (atomic_flag_test_and_set(&is_busy))
        continue;
    int result = add_range(start, size, flags);
    atomic_flag_clear(&is_busy);
    return result;
}

int unregister_pages(void *start) {
    for (size_t i = 0; i < range_count; i++)
        if (ranges[i].start == start) {
            ranges[i] = ranges[--range_count];
            record("unregister-pages %p", start);
            return CUDA_OK;
        }
    return CUDA_NOT_REGISTERED;
}

void forget_pages(void) {
    range_count = 0;
}

static int setting_of(int device, const char *name, int otherwise) {
    return setting("STANDIN_ODD_GPU", device) == device ? setting(name, otherwise) : otherwise;
}

int device_attribute(int attribute, int device) {
    switch (attribute) {
    case 10: // warp size
        return 32;
    case 75: // compute capability
        return setting("STANDIN_SM", 90) / 10;
    case 76:
        return setting("STANDIN_SM", 90) % 10;
    case 88: // reads all host memory
        return setting_of(device, "STANDIN_READS_ALL", 0);
    case 89: // lets the host touch managed memory while a kernel runs
        return setting_of(device, "STANDIN_CONCURRENT", 1);
    case 91: // reads registered memory at the host's address
        return setting_of(device, "STANDIN_READS_REGISTERED", 1);
    default:
        return 1024;
    }
}
