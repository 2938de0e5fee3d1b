// The OpenMP device runtime for libomptarget's CPU device, which LLVM does not ship.
//
// flang compiles that device's code as it does a GPU's, so it calls entry points that libomp lacks.
// Here a target region is one team, and its parallel regions run on libomp's threads.
#include <stddef.h>
#include <stdint.h>

typedef void Body(int32_t *thread, int32_t *bound_thread, void *first, void *second, void *third,
                  void *fourth);

int omp_get_thread_num(void);
int omp_get_num_threads(void);
void __kmpc_fork_call(void *place, int32_t count, Body *body, ...);
void __kmpc_push_num_threads(void *place, int32_t thread, int32_t count);
void *aligned_alloc(size_t alignment, size_t size);
void free(void *memory);
_Noreturn void abort(void);

enum {
    RUN_USERS_CODE = -1, // what a GPU's runtime tells the main thread, and not the workers
    ARGUMENT_LIMIT = 4,  // flang passes one, which points at all that the region shares
    SHARED_ALIGNMENT = 64,
};

int32_t __kmpc_target_init(void *kernel_environment, void *launch_environment) {
    (void)kernel_environment, (void)launch_environment;
    return RUN_USERS_CODE;
}

void __kmpc_target_deinit(void) {
}

int32_t __kmpc_get_hardware_thread_id_in_block(void) {
    return omp_get_thread_num();
}

void __kmpc_parallel_60(void *place, int32_t thread, int32_t is_parallel, int32_t thread_count,
                        int32_t binding, Body *body, void *wrapper, void **arguments, int64_t count,
                        int32_t is_strict) {
    (void)binding, (void)wrapper, (void)is_strict;
    void *passed[ARGUMENT_LIMIT] = {0};
    if (count > ARGUMENT_LIMIT)
        abort();
    for (int64_t i = 0; i < count; i++)
        passed[i] = arguments[i];
    if (!is_parallel || thread_count > 0)
        __kmpc_push_num_threads(place, thread, is_parallel ? thread_count : 1);
    __kmpc_fork_call(place, (int32_t)count, body, passed[0], passed[1], passed[2], passed[3]);
}

// The team's threads take chunks in turn. With no chunk size, each takes one stretch.
#define SHARE_OUT(T, body, argument, count, wanted_chunk)                                          \
    uint64_t total = (count) > 0 ? (uint64_t)(count) : 0;                                          \
    uint64_t threads = (uint64_t)omp_get_num_threads();                                            \
    uint64_t chunk =                                                                               \
        (wanted_chunk) > 0 ? (uint64_t)(wanted_chunk) : (total + threads - 1) / threads;           \
    for (uint64_t first = chunk * (uint64_t)omp_get_thread_num(); first < total;                   \
         first += chunk * threads)                                                                 \
        for (uint64_t i = first; i < first + chunk && i < total; i++)                              \
    body((T)i, argument)

#define LOOPS(width, T)                                                                            \
    void __kmpc_for_static_loop_##width(void *place, void body(T, void *), void *argument,         \
                                        T count, T thread_count, T thread_chunk,                   \
                                        uint8_t one_each) {                                        \
        (void)place, (void)thread_count, (void)one_each;                                           \
        SHARE_OUT(T, body, argument, count, thread_chunk);                                         \
    }                                                                                              \
    void __kmpc_distribute_for_static_loop_##width(                                                \
        void *place, void body(T, void *), void *argument, T count, T thread_count, T team_chunk,  \
        T thread_chunk, uint8_t one_each) {                                                        \
        (void)place, (void)thread_count, (void)team_chunk, (void)one_each;                         \
        SHARE_OUT(T, body, argument, count, thread_chunk);                                         \
    }                                                                                              \
    void __kmpc_distribute_static_loop_##width(void *place, void body(T, void *), void *argument,  \
                                               T count, T team_chunk, uint8_t one_each) {          \
        (void)place, (void)team_chunk, (void)one_each;                                             \
        for (T i = 0; i < count; i++)                                                              \
            body(i, argument);                                                                     \
    }

LOOPS(4, int32_t)
LOOPS(4u, uint32_t)
LOOPS(8, int64_t)
LOOPS(8u, uint64_t)

void *__kmpc_alloc_shared(size_t size) {
    return aligned_alloc(SHARED_ALIGNMENT, (size / SHARED_ALIGNMENT + 1) * SHARED_ALIGNMENT);
}

void __kmpc_free_shared(void *memory, size_t size) {
    (void)size;
    free(memory);
}
