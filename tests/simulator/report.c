// What the simulator says: messages, and at exit its counts, in the file that SIMULATOR_COUNTS
// names.
#include "memory.h"

#include <stdio.h>
#include <unistd.h>

enum {
    GAVE_UP_STATUS = 99, // as for a sanitizer's report, which no test expects
};

Counts counts;

void count_call(CallCount *call) {
    if (!call->count++) {
        call->next = counts.calls;
        counts.calls = call;
    }
}

__attribute__((format(printf, 1, 0))) static void say(const char *format, va_list args) {
    (void)fputs("simulator: ", stderr);
    (void)vfprintf(stderr, format, args);
    (void)fputc('\n', stderr);
}

void complain(const char *format, ...) {
    va_list args;
    va_start(args, format);
    say(format, args);
    va_end(args);
}

void give_up(const char *format, ...) {
    va_list args;
    va_start(args, format);
    say(format, args);
    va_end(args);
    (void)fflush(stdout);
    _exit(GAVE_UP_STATUS);
}

// A process that never called the driver, such as nvdisasm or a shell, leaves the file alone.
__attribute__((destructor)) static void write_counts(void) {
    const char *path = getenv("SIMULATOR_COUNTS");
    if (!path || !*path || !counts.calls)
        return;
    FILE *file = fopen(path, "w");
    if (!file)
        give_up("cannot write %s: %m", path);
    uint64_t total = 0;
    (void)fputs("{\"driver_calls_by_kind\": {", file);
    for (const CallCount *call = counts.calls; call; call = call->next) {
        (void)fprintf(file, "\"%s\": %lu%s", call->name, call->count, call->next ? ", " : "}");
        total += call->count;
    }
    Usage device = memory_usage(MEMORY_DEVICE), heap = memory_usage(MEMORY_HEAP);
    const struct {
        const char *name;
        uint64_t value;
    } figures[] = {
        {"driver_calls", total},
        {"launches", counts.launches},
        {"instructions", counts.instructions},
        {"host_reads", counts.host_reads},
        {"host_writes", counts.host_writes},
        {"indirect_calls", counts.indirect_calls},
        {"deepest_stack", counts.deepest_stack},
        {"bytes_to_device", counts.bytes_to_device},
        {"bytes_to_host", counts.bytes_to_host},
        {"device_bytes", device.bytes},
        {"device_blocks", device.blocks},
        {"heap_allocations", counts.heap_allocations},
        {"heap_bytes", heap.bytes},
        {"heap_blocks", heap.blocks},
        {"registered_ranges", counts.registered_ranges},
        {"ranges_still_registered", memory_usage(MEMORY_REGISTERED).blocks},
    };
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        (void)fprintf(file, ",\n \"%s\": %lu", figures[i].name, figures[i].value);
    if (fputs("}\n", file) < 0 || fclose(file))
        give_up("cannot write %s: %m", path);
}
