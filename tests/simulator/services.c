// The functions that the driver provides for kernels. They are called like any other: with
// arguments and the result from R4 on, and the way back in R20.
#include "machine.h"
#include "memory.h"

#include <stdio.h>

enum {
    FIRST_ARGUMENT = 4,
    RETURN_ADDRESS = 20,
    HEAP_GRANULE = 16,
};

static uint64_t argument(const Thread *thread, unsigned number) {
    return register_pair(thread, FIRST_ARGUMENT + 2 * number);
}

static Device *device_of(const Thread *thread) {
    return thread->launch->kernel->module->device;
}

// A GPU's heap also loses room to its own records, so it is full sooner than this one.
static uint64_t allocate(Thread *thread) {
    Device *device = device_of(thread);
    uint64_t size = GREATER(argument(thread, 0), 1);
    if (size > device->heap_size ||
        device->heap_used + round_up(size, HEAP_GRANULE) > device->heap_size)
        return 0;
    const Region *region = memory_allocate(MEMORY_HEAP, device, size);
    if (!region)
        return 0;
    device->heap_used += round_up(size, HEAP_GRANULE);
    counts.heap_allocations++;
    return region->address;
}

static uint64_t release(Thread *thread) {
    uint64_t address = argument(thread, 0);
    const Region *region = memory_find(address, 1, NULL);
    uint64_t size = region ? region->size : 0;
    if (address && !memory_release(MEMORY_HEAP, address))
        fault(thread, CUDA_LAUNCH_FAILED, "free of %#lx, which is not a block from malloc",
              address);
    device_of(thread)->heap_used -= round_up(size, HEAP_GRANULE);
    return 0;
}

// The text lasts until the next use of the buffer.
typedef VEC(char) Buffer;
static Arena buffers;

static const char *read_text(Thread *thread, uint64_t address, size_t limit, Buffer *buffer) {
    buffer->count = 0;
    for (char next; buffer->count < limit &&
                    (next = (char)*reach(thread, address + buffer->count, 1, false, NULL));)
        vec_push(&buffers, buffer, next);
    vec_push(&buffers, buffer, '\0');
    return buffer->items;
}

// The values follow each other in memory, each aligned to its size.
static uint64_t next_value(Thread *thread, uint64_t *values, unsigned size) {
    uint64_t value = 0;
    *values = round_up(*values, size) + size;
    memcpy(&value, reach(thread, *values - size, size, false, NULL), size);
    return value;
}

#pragma GCC diagnostic ignored "-Wformat-nonliteral"

// Prints the conversion at the start of the format, and returns what follows it.
static const char *print_value(Thread *thread, const char *format, uint64_t *values) {
    static Buffer text;
    char host_format[64] = "%";
    size_t length = 1;
    for (format++; *format && strchr("-+ #.*0123456789hlzjt", *format) && length < 48; format++)
        length += (size_t)(*format == '*' ? sprintf(host_format + length, "%d",
                                                    (int)next_value(thread, values, 4))
                                          : sprintf(host_format + length, "%c", *format));
    char kind = host_format[length] = *format;
    if (!kind || !strchr("cdiouxXpsaAeEfFgG", kind))
        give_up("printf's %s is not known", host_format);
    bool is_wide = !strchr("cdiouxX", kind) || strpbrk(host_format, "lzjt");
    uint64_t value = next_value(thread, values, is_wide ? 8 : 4);
    const char *precision = strchr(host_format, '.');
    double real;
    memcpy(&real, &value, sizeof real);
    if (kind == 's')
        printf(host_format,
               value ? read_text(thread, value,
                                 precision ? strtoul(precision + 1, NULL, 10) : SIZE_MAX, &text)
                     : "(null)");
    else if (strchr("aAeEfFgG", kind))
        printf(host_format, real);
    else
        printf(host_format, value);
    return format + 1;
}

static uint64_t print(Thread *thread) {
    static Buffer text;
    uint64_t values = argument(thread, 1), count = 0;
    for (const char *format = read_text(thread, argument(thread, 0), SIZE_MAX, &text); *format;) {
        if (format[0] == '%' && format[1] != '%') {
            format = print_value(thread, format, &values);
            count++;
        } else {
            putchar(*format);
            format += *format == '%' ? 2 : 1;
        }
    }
    return count;
}

static uint64_t fail_assertion(Thread *thread) {
    static Buffer condition, file;
    fault(thread, CUDA_ASSERT, "%s:%u: the assertion `%s` failed",
          read_text(thread, argument(thread, 1), SIZE_MAX, &file), (uint32_t)argument(thread, 2),
          read_text(thread, argument(thread, 0), SIZE_MAX, &condition));
}

static const struct {
    const char *name;
    uint64_t (*run)(Thread *thread);
} services[] = {
    {"malloc", allocate},
    {"free", release},
    {"vprintf", print},
    {"__assertfail", fail_assertion},
};

uint64_t service_address(const char *name) {
    for (size_t i = 0; i < COUNT_OF(services); i++)
        if (strcmp(services[i].name, name) == 0)
            return SERVICE_BASE + i * INSTRUCTION_SIZE;
    return 0;
}

bool call_service(Thread *thread, uint64_t address) {
    uint64_t index = (address - SERVICE_BASE) / INSTRUCTION_SIZE;
    if (index >= COUNT_OF(services))
        return false;
    uint64_t result = services[index].run(thread);
    memcpy(&thread->r[FIRST_ARGUMENT], &result, sizeof result);
    thread->pc = register_pair(thread, RETURN_ADDRESS);
    return true;
}
