// Finds things by their address on the host.
#include <stdbool.h>
#include <stdint.h>

enum {
    NUMBER_SHIFT = 48, // no address reaches this bit
};

// In halves, which takes a GPU two instructions.
static inline bool is_for(uint64_t entry, uint64_t address) {
    return ((uint32_t)entry == (uint32_t)address) &
           ((uint16_t)((uint32_t)(entry >> 32) ^ (uint32_t)(address >> 32)) == 0);
}

// The place of an address among the keys, counted from 1; 0 if it is not there. Only the run knows
// the keys, so they are hashed as they are met: an entry of the cache is an address with its number
// above it. Threads may race to write entries, but each is one aligned word, and any is true.
__attribute__((always_inline)) uint32_t __fatweld_look_up(uint64_t address, const uint64_t *keys,
                                                          uint32_t count, uint64_t *cache,
                                                          uint32_t mask, uint32_t shift) {
    uint32_t place = (uint32_t)address >> shift & mask;
    uint64_t entry = cache[place];
    if (__builtin_expect(is_for(entry, address), 1))
        return (uint32_t)(entry >> NUMBER_SHIFT);
#pragma clang loop unroll(disable)
    for (uint32_t tries = 0; entry && tries < count; tries++) {
        entry = cache[place = (place + 1) & mask];
        if (is_for(entry, address))
            return (uint32_t)(entry >> NUMBER_SHIFT);
    }
#pragma clang loop unroll(disable)
    for (uint32_t number = 1; number <= count; number++)
        if (keys[number - 1] == address) {
            cache[place] = address | (uint64_t)number << NUMBER_SHIFT;
            return number;
        }
    return 0;
}

// A count, and then pairs of a host and a device address, in order of the first. The runtime makes
// it from the pins (runtime/procedures.c).
extern const uint64_t *__fatweld_procedures;

// The device's version of a host procedure; any other address comes back as it is.
__attribute__((always_inline)) uint64_t __fatweld_translate(uint64_t address) {
    const uint64_t *table = __fatweld_procedures;
    for (uint64_t low = 0, high = table ? *table : 0; low < high;) {
        uint64_t middle = (low + high) / 2, host = table[1 + 2 * middle];
        if (host == address)
            return table[2 + 2 * middle];
        if (host < address)
            low = middle + 1;
        else
            high = middle;
    }
    return address;
}
