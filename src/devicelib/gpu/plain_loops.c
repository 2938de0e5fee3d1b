// Stands for OpenMP's runtime in a kernel that is one parallel loop (worker/fortran/plain_loops.c).
// Each function has the parameters of the one that it replaces.
#include <stdint.h>

#define INLINED __attribute__((always_inline))

enum {
    RUN_USERS_CODE = -1,
};

INLINED int32_t __fatweld_plain_target_init(void *kernel_environment, void *launch_environment) {
    (void)kernel_environment, (void)launch_environment;
    return RUN_USERS_CODE;
}

// Any other answer ends the thread.
INLINED int32_t __fatweld_serial_target_init(void *kernel_environment, void *launch_environment) {
    (void)kernel_environment, (void)launch_environment;
    return RUN_USERS_CODE + __nvvm_read_ptx_sreg_tid_x();
}

INLINED void __fatweld_plain_target_deinit(void) {
}

INLINED int32_t __fatweld_plain_global_thread_num(void *place) {
    (void)place;
    return __nvvm_read_ptx_sreg_tid_x();
}

INLINED int32_t __fatweld_plain_omp_get_num_threads(void) {
    return __nvvm_read_ptx_sreg_ntid_x();
}

INLINED void __fatweld_plain_parallel_60(void *place, int32_t thread, int32_t is_parallel,
                                         int32_t thread_count, int32_t binding,
                                         void body(int32_t *, int32_t *, void *), void *wrapper,
                                         void **arguments, int64_t count, int32_t is_strict) {
    (void)place, (void)is_parallel, (void)thread_count, (void)binding, (void)wrapper, (void)count,
        (void)is_strict;
    body(&thread, &(int32_t){0}, arguments[0]);
}

#define LOOP(width, T)                                                                             \
    INLINED void __fatweld_plain_distribute_for_static_loop_##width(                               \
        void *place, void body(T, void *), void *argument, T count, T thread_count, T team_chunk,  \
        T thread_chunk, uint8_t one_each) {                                                        \
        (void)place, (void)team_chunk, (void)thread_chunk;                                         \
        T first =                                                                                  \
            (T)__nvvm_read_ptx_sreg_ctaid_x() * thread_count + (T)__nvvm_read_ptx_sreg_tid_x();    \
        _Pragma("clang loop unroll(disable)") for (T i = first; i < count;                         \
                                                   i += (T)__nvvm_read_ptx_sreg_nctaid_x() *       \
                                                        thread_count) {                            \
            body(i, argument);                                                                     \
            if (one_each)                                                                          \
                break;                                                                             \
        }                                                                                          \
    }

LOOP(4u, uint32_t)
LOOP(8u, uint64_t)
