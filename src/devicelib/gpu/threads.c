// Stands for parts of OpenMP's runtime where a parallel region does not fill its kernel
// (worker/fortran/threads.c). A __fatweld_nesting_ function has the parameters of the __kmpc_ one.
#include <stdint.h>

#define INLINED __attribute__((always_inline))

int32_t omp_get_thread_num(void);
int32_t omp_get_num_threads(void);
void __kmpc_barrier(void *place, int32_t thread);

enum {
    WARP = 32,
    BARRIER_OF_REGION = 7, // the one that the runtime uses in a generic kernel
};

// The runtime's own would wait for the whole block.
INLINED void __fatweld_nesting_barrier(void *place, int32_t thread) {
    int32_t count = omp_get_num_threads();
    if (count == __nvvm_read_ptx_sreg_ntid_x())
        __kmpc_barrier(place, thread);
    else if (count > 1)
        __nvvm_barrier_sync_cnt(BARRIER_OF_REGION, (uint32_t)count);
}

// For a region whose threads wait for each other, which part of a warp cannot do.
INLINED int32_t __fatweld_whole_warps(int32_t count) {
    return count <= 0 || count >= __nvvm_read_ptx_sreg_ntid_x() ? count
           : count < WARP                                       ? 1
                                                                : count / WARP * WARP;
}

#define TEAM __nvvm_read_ptx_sreg_ctaid_x()
#define TEAMS __nvvm_read_ptx_sreg_nctaid_x()

#define SHARE_OUT(T, first, step)                                                                  \
    (void)place, (void)one_each;                                                                   \
    _Pragma("clang loop unroll(disable)") for (T i = (first); i < count; i += (step))              \
        body(i, argument)

// flang never asks for chunks.
#define LOOPS(width, T)                                                                            \
    INLINED void __fatweld_nesting_for_static_loop_##width(void *place, void body(T, void *),      \
                                                           void *argument, T count, T threads,     \
                                                           T chunk, uint8_t one_each) {            \
        (void)chunk;                                                                               \
        SHARE_OUT(T, (T)omp_get_thread_num(), threads);                                            \
    }                                                                                              \
    INLINED void __fatweld_nesting_distribute_static_loop_##width(                                 \
        void *place, void body(T, void *), void *argument, T count, T chunk, uint8_t one_each) {   \
        (void)chunk;                                                                               \
        SHARE_OUT(T, (T)TEAM, (T)TEAMS);                                                           \
    }                                                                                              \
    INLINED void __fatweld_nesting_distribute_for_static_loop_##width(                             \
        void *place, void body(T, void *), void *argument, T count, T threads, T team_chunk,       \
        T thread_chunk, uint8_t one_each) {                                                        \
        (void)team_chunk, (void)thread_chunk;                                                      \
        SHARE_OUT(T, (T)TEAM * threads + (T)__nvvm_read_ptx_sreg_tid_x(), (T)TEAMS * threads);     \
    }

LOOPS(4u, uint32_t)
LOOPS(8u, uint64_t)
