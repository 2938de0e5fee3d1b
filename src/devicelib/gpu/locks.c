// CRITICAL and OpenMP's locks. Those of LLVM 22's runtime take a failed exchange for a successful
// one, and so let every thread in.
#include <stdbool.h>
#include <stdint.h>

enum {
    PAUSE_IN_NANOSECONDS = 64,
};

int32_t omp_test_lock(uint32_t *lock) {
    bool is_taken = __nvvm_atom_cas_gen_i((int *)lock, 0, 1) == 0;
    __nvvm_membar_gl();
    return is_taken;
}

// The pause lets the holder run, if it is in this warp. Were the loop inlined, ptxas might move a
// wait for the whole warp into the holder's code.
__attribute__((noinline)) void omp_set_lock(uint32_t *lock) {
    while (!omp_test_lock(lock))
        __asm__ volatile("nanosleep.u32 %0;" : : "n"(PAUSE_IN_NANOSECONDS));
}

__attribute__((noinline)) void omp_unset_lock(uint32_t *lock) {
    __nvvm_membar_gl();
    __nvvm_atom_xchg_gen_i((int *)lock, 0);
}

void __kmpc_critical(void *place, int32_t thread, uint32_t *lock) {
    (void)place, (void)thread;
    omp_set_lock(lock);
}

void __kmpc_end_critical(void *place, int32_t thread, uint32_t *lock) {
    (void)place, (void)thread;
    omp_unset_lock(lock);
}
