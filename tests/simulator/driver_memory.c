// The driver's entry points for memory.
#include "entry.h"
#include "memory.h"

enum {
    REGISTER_READ_ONLY = 8,
};

static Status allocate(MemoryKind kind, const Device *device, uint64_t size, uint64_t *address) {
    if (!size)
        return CUDA_INVALID_VALUE;
    const Region *region = memory_allocate(kind, device, size);
    *address = region ? region->address : 0;
    return region ? CUDA_OK : CUDA_OUT_OF_MEMORY;
}

// In these macros, any later arguments are flags and streams, which change nothing here.

#define ALLOCATES(name, kind)                                                                      \
    EXPORT Status name(uint64_t *address, size_t size) {                                           \
        ENTER_CONTEXT;                                                                             \
        return allocate(kind, device, size, address);                                              \
    }

ALLOCATES(cuMemAlloc_v2, MEMORY_DEVICE)
ALLOCATES(cuMemAllocAsync, MEMORY_DEVICE)
ALLOCATES(cuMemAllocManaged, MEMORY_MANAGED)
ALLOCATES(cuMemAllocHost_v2, MEMORY_PINNED)
ALLOCATES(cuMemHostAlloc, MEMORY_PINNED)

#define FREES(name, kind, other_kind)                                                              \
    EXPORT Status name(uint64_t address) {                                                         \
        ENTER;                                                                                     \
        return !address || memory_release(kind, address) || memory_release(other_kind, address)    \
                   ? CUDA_OK                                                                       \
                   : CUDA_INVALID_VALUE;                                                           \
    }

FREES(cuMemFree_v2, MEMORY_DEVICE, MEMORY_MANAGED)
FREES(cuMemFreeAsync, MEMORY_DEVICE, MEMORY_MANAGED)
FREES(cuMemFreeHost, MEMORY_PINNED, MEMORY_PINNED)

EXPORT Status cuMemHostRegister_v2(void *start, size_t size, unsigned flags) {
    ENTER_CONTEXT;
    return memory_register(device, start, size, flags & REGISTER_READ_ONLY);
}

EXPORT Status cuMemHostUnregister(uint64_t address) {
    ENTER;
    return memory_release(MEMORY_REGISTERED, address) ? CUDA_OK : CUDA_NOT_REGISTERED;
}

EXPORT Status cuMemHostGetDevicePointer_v2(uint64_t *result, uint64_t address) {
    ENTER_CONTEXT;
    const Region *region = memory_find(address, 1, NULL);
    *result = address;
    return region && region->kind >= MEMORY_PINNED ? CUDA_OK : CUDA_INVALID_VALUE;
}

typedef enum {
    ON_HOST,
    ON_DEVICE,
    ANYWHERE,
} Side;

// As NVIDIA's manual says, the driver's calls do not take what a kernel has allocated.
static uint8_t *locate(Side side, uint64_t address, size_t size) {
    if (side != ON_DEVICE && !is_device_address(address))
        return (uint8_t *)address;
    const Region *region = side == ON_HOST ? NULL : memory_find(address, size, NULL);
    if (region && region->kind != MEMORY_HEAP)
        return region->bytes + (address - region->address);
    complain("the driver was given %zu bytes at %#lx, which are %s", size, address,
             side == ON_HOST ? "not the host's"
             : region        ? "from malloc in a kernel"
                             : "not inside one block of device memory");
    return NULL;
}

static Status copy(Side to_side, uint64_t to, Side from_side, uint64_t from, size_t size) {
    if (!size)
        return CUDA_OK;
    uint8_t *target = locate(to_side, to, size), *source = locate(from_side, from, size);
    if (!target || !source)
        return CUDA_INVALID_VALUE;
    memmove(target, source, size);
    if (is_device_address(to) != is_device_address(from))
        *(is_device_address(to) ? &counts.bytes_to_device : &counts.bytes_to_host) += size;
    return CUDA_OK;
}

#define COPIES(name, to_side, from_side)                                                           \
    EXPORT Status name(uint64_t to, uint64_t from, size_t size) {                                  \
        ENTER_CONTEXT;                                                                             \
        return copy(to_side, to, from_side, from, size);                                           \
    }

COPIES(cuMemcpy, ANYWHERE, ANYWHERE)
COPIES(cuMemcpyAsync, ANYWHERE, ANYWHERE)
COPIES(cuMemcpyHtoD_v2, ON_DEVICE, ON_HOST)
COPIES(cuMemcpyHtoDAsync_v2, ON_DEVICE, ON_HOST)
COPIES(cuMemcpyDtoH_v2, ON_HOST, ON_DEVICE)
COPIES(cuMemcpyDtoHAsync_v2, ON_HOST, ON_DEVICE)
COPIES(cuMemcpyDtoD_v2, ON_DEVICE, ON_DEVICE)
COPIES(cuMemcpyDtoDAsync_v2, ON_DEVICE, ON_DEVICE)

static Status fill(uint64_t address, const void *value, size_t size, size_t count) {
    uint8_t *bytes = locate(ON_DEVICE, address, size * count);
    for (size_t i = 0; bytes && i < count; i++)
        memcpy(bytes + i * size, value, size);
    return bytes ? CUDA_OK : CUDA_INVALID_VALUE;
}

#define FILLS(name, Type)                                                                          \
    EXPORT Status name(uint64_t address, Type value, size_t count) {                               \
        ENTER_CONTEXT;                                                                             \
        return fill(address, &value, sizeof value, count);                                         \
    }

FILLS(cuMemsetD8_v2, uint8_t)
FILLS(cuMemsetD8Async, uint8_t)
FILLS(cuMemsetD16Async, uint16_t)
FILLS(cuMemsetD32Async, uint32_t)
