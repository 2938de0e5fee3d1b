// All the memory that a kernel may reach through a global address, as regions. It is stricter than
// a GPU: a region ends at its last byte, and a device address is never used twice.
#pragma once

#include "simulator.h"

typedef enum {
    // At device addresses, which the host cannot read:
    MEMORY_DEVICE,
    MEMORY_MODULE,
    MEMORY_HEAP, // from malloc in a kernel
    // At the host's addresses:
    MEMORY_MANAGED,
    MEMORY_PINNED,
    MEMORY_REGISTERED,
} MemoryKind;

typedef struct {
    uint64_t address, size;
    uint8_t *bytes;
    const Device *owner;
    MemoryKind kind;
    bool is_read_only; // for kernels
} Region;

typedef struct {
    uint64_t bytes, blocks;
} Usage;

// A pointer to a region lasts until the next one is added or removed. Null if there is no room.
Region *memory_allocate(MemoryKind kind, const Device *owner, uint64_t size);
Status memory_register(const Device *owner, void *start, uint64_t size, bool is_read_only);
// Fails unless a region of that kind starts there.
bool memory_release(MemoryKind kind, uint64_t address);
void memory_release_all(const Device *owner);

// The region that holds the whole range, or null. The hint is where the caller last found one.
Region *memory_find(uint64_t address, uint64_t size, uint32_t *hint);
Usage memory_usage(MemoryKind kind);

static inline bool is_device_address(uint64_t address) {
    return address - DEVICE_MEMORY_BASE < LOCAL_WINDOW - DEVICE_MEMORY_BASE;
}
