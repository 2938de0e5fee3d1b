#include "memory.h"

#include <sys/mman.h>

enum {
    ALIGNMENT = 256,
    PAGE = 4096,
    // Larger blocks are seldom used to their end, and filling them would make them resident.
    MAX_FILLED = 1 << 20,
};

static Arena arena;
static VEC(Region) regions; // by address
static uint64_t next_device_address = DEVICE_MEMORY_BASE;

// The first region that ends after the address.
static size_t index_of(uint64_t address) {
    size_t low = 0, high = regions.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (regions.items[middle].address + regions.items[middle].size > address)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static Region *insert(Region region) {
    size_t index = index_of(region.address);
    vec_push(&arena, &regions, region);
    Region *place = &regions.items[index];
    memmove(place + 1, place, (regions.count - 1 - index) * sizeof *place);
    *place = region;
    return place;
}

Region *memory_allocate(MemoryKind kind, const Device *owner, uint64_t size) {
    bool is_on_host = kind >= MEMORY_MANAGED;
    void *bytes;
    size = GREATER(size, 1);
    if (posix_memalign(&bytes, is_on_host ? PAGE : sizeof(max_align_t), size))
        return NULL;
    memset(bytes, UNSET_BYTE, LESSER(size, MAX_FILLED));
    uint64_t address = is_on_host ? (uint64_t)bytes : next_device_address;
    if (!is_on_host)
        next_device_address += round_up(size, ALIGNMENT) + PAGE;
    return insert((Region){address, size, bytes, owner, kind, false});
}

Status memory_register(const Device *owner, void *start, uint64_t size, bool is_read_only) {
    uint64_t address = (uint64_t)start, slack = address % PAGE;
    size_t next = index_of(address);
    if (next < regions.count && regions.items[next].address < address + size)
        return CUDA_ALREADY_REGISTERED;
    // A driver pins the pages, for writing unless it is told otherwise.
    if (!size || madvise((char *)start - slack, size + slack,
                         is_read_only ? MADV_POPULATE_READ : MADV_POPULATE_WRITE))
        return CUDA_INVALID_VALUE;
    insert((Region){address, size, start, owner, MEMORY_REGISTERED, is_read_only});
    counts.registered_ranges++;
    return CUDA_OK;
}

static void remove_at(size_t index) {
    Region *region = &regions.items[index];
    if (region->kind != MEMORY_REGISTERED)
        free(region->bytes);
    memmove(region, region + 1, (--regions.count - index) * sizeof *region);
}

bool memory_release(MemoryKind kind, uint64_t address) {
    size_t index = index_of(address);
    if (index == regions.count || regions.items[index].address != address ||
        regions.items[index].kind != kind)
        return false;
    remove_at(index);
    return true;
}

void memory_release_all(const Device *owner) {
    for (size_t i = regions.count; i--;)
        if (regions.items[i].owner == owner)
            remove_at(i);
}

static bool holds(size_t index, uint64_t address, uint64_t size) {
    if (index >= regions.count)
        return false;
    const Region *region = &regions.items[index];
    return size <= region->size && address - region->address <= region->size - size;
}

Region *memory_find(uint64_t address, uint64_t size, uint32_t *hint) {
    if (hint && holds(*hint, address, size))
        return &regions.items[*hint];
    size_t index = index_of(address);
    if (hint)
        *hint = (uint32_t)index;
    return holds(index, address, size) ? &regions.items[index] : NULL;
}

Usage memory_usage(MemoryKind kind) {
    Usage usage = {0};
    vec_each (region, &regions)
        if (region->kind == kind) {
            usage.bytes += region->size;
            usage.blocks++;
        }
    return usage;
}
