// Lets a kernel allocate and deallocate the host's variables (abi/variables.h).
#include "abi/variables.h"

#include <stdbool.h>

void free(void *memory);

extern VariableTable __fatweld_variables;

__attribute__((noinline)) void __fatweld_free_unless_lent(void *memory) {
    const uint64_t *lent = __fatweld_variables.lent;
    for (uint64_t low = 0, high = __fatweld_variables.lent_count; low < high;) {
        uint64_t middle = (low + high) / 2;
        if (lent[middle] == (uint64_t)memory)
            return;
        if (lent[middle] < (uint64_t)memory)
            low = middle + 1;
        else
            high = middle;
    }
    free(memory);
}

// Every thread calls this first, and returns at once if the launch was for an errand.
__attribute__((always_inline)) bool __fatweld_run_errand(void) {
    Errand *errand = &__fatweld_variables.errand;
    if (__builtin_expect(!errand->from, 1))
        return false;
    if (__atomic_exchange_n(&errand->is_taken, 1, __ATOMIC_RELAXED))
        return true;
#pragma clang loop unroll(disable) vectorize(disable)
    for (uint64_t i = 0; i < errand->size; i++)
        errand->to[i] = errand->from[i];
    free(errand->from);
    return true;
}
