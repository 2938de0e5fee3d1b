// usage: compare CUBIN SEED
// Runs each kernel of the source that it is linked with, on the host and from the cubin, and
// prints where the two differ. On the host, each thread is a coroutine.
#include "driver.h"
#include "oracle.h"

#include <math.h>
#include <stdbool.h>
#include <string.h>
#include <ucontext.h>

enum {
    MAX_KERNELS = 1024,
    HOST_STACK_SIZE = 1 << 17,
    DEVICE_STACK_SIZE = 1 << 14,
    MAX_REPORTS = 3, // for each kernel
};

static struct {
    const char *name;
    Kernel *run;
} kernels[MAX_KERNELS], *kernel;
static size_t kernel_count;

void host_add_kernel(const char *name, Kernel *run) {
    kernels[kernel_count].name = name;
    kernels[kernel_count++].run = run;
}

typedef struct {
    Note notes[BLOCKS * THREADS * MAX_NOTES];
    u64 totals[TOTAL_COUNT];
} Results;

static u64 inputs[INPUT_COUNT], uniform;
static Results expected, got;

u32 host_thread, host_block;
static ucontext_t scheduler;
static struct {
    ucontext_t context;
    bool is_done;
    u32 awaited; // lanes
    u64 offer, offers[32];
    char stack[HOST_STACK_SIZE];
} threads[THREADS];

static void let_others_run(void) {
    swapcontext(&threads[host_thread].context, &scheduler);
}

void host_barrier(void) {
    static volatile u32 arrived, openings;
    u32 opening = openings;
    if (++arrived == THREADS) {
        arrived = 0;
        openings++;
    }
    while (opening == openings)
        let_others_run();
}

// The last to come hands out the offers.
const u64 *host_exchange(u32 lanes, u64 offer) {
    u32 first = host_thread - host_thread % 32, present = 0;
    u64 offers[32] = {0};
    threads[host_thread].awaited = lanes;
    threads[host_thread].offer = offer;
    for (u32 lane = 0; lane < 32; lane++)
        if (lanes >> lane & 1 && threads[first + lane].awaited == lanes) {
            present |= 1U << lane;
            offers[lane] = threads[first + lane].offer;
        }
    for (u32 lane = 0; lane < 32 && present == lanes; lane++)
        if (lanes >> lane & 1) {
            threads[first + lane].awaited = 0;
            memcpy(threads[first + lane].offers, offers, sizeof offers);
        }
    while (threads[host_thread].awaited)
        let_others_run();
    return threads[host_thread].offers;
}

static void run_thread(void) {
    kernel->run(inputs, expected.notes, expected.totals, uniform);
    threads[host_thread].is_done = true;
}

static void run_block_on_host(void) {
    for (u32 i = 0; i < THREADS; i++) {
        ucontext_t *context = &threads[i].context;
        getcontext(context);
        context->uc_stack = (stack_t){.ss_sp = threads[i].stack, .ss_size = HOST_STACK_SIZE};
        context->uc_link = &scheduler;
        makecontext(context, run_thread, 0);
        threads[i].is_done = false;
    }
    for (bool is_running = true; is_running;) {
        is_running = false;
        for (host_thread = 0; host_thread < THREADS; host_thread++)
            if (!threads[host_thread].is_done) {
                is_running = true;
                swapcontext(&scheduler, &threads[host_thread].context);
            }
    }
}

static void run_on_device(void *module) {
    static void *device_inputs;
    static Results *results;
    if (!results) {
        MUST(cuMemAlloc_v2(&device_inputs, sizeof inputs));
        MUST(cuMemAlloc_v2((void **)&results, sizeof *results));
    }
    void *function, *notes = results->notes, *totals = results->totals;
    MUST(cuModuleGetFunction(&function, module, kernel->name));
    MUST(cuMemcpy(device_inputs, inputs, sizeof inputs));
    MUST(cuMemcpy(results, &expected, sizeof expected));
    MUST(cuLaunchKernel(function, BLOCKS, 1, 1, THREADS, 1, 1, 0, NULL,
                        (void *[]){&device_inputs, &notes, &totals, &uniform}, NULL));
    MUST(cuMemcpy(&got, results, sizeof got));
}

static u64 random_bits(void) {
    return (u64)mrand48() << 32 ^ (u32)mrand48();
}

static u64 random_integer(void) {
    u64 bits = random_bits(), shift = random_bits() % 64;
    u64 kinds[] = {bits,
                   bits >> shift,
                   -(bits >> shift),
                   bits % 8,
                   (1UL << shift) - bits % 2,
                   -(1UL << shift / 8 * 8 << 7)};
    return kinds[random_bits() % (sizeof kinds / sizeof *kinds)];
}

// Mostly of modest size, but also at the ends of the type's range, and with a half to round.
static double random_real(int max_exponent) {
    const double edges[] = {0, 1, 0.5, 2, INFINITY, NAN, 0x1p31, 0x1p32, 0x1p63, 0x1p64, M_PI};
    double fraction = ldexp((double)(random_bits() >> 11), -53);
    double kinds[] = {fraction,
                      fraction,
                      fraction * 8,
                      fraction * 100,
                      ldexp(fraction, (int)(lrand48() % 120) - 60),
                      ldexp(fraction, (int)(mrand48() % max_exponent)),
                      ldexp(fraction, (int)(lrand48() % 16) - max_exponent - 8),
                      (double)(lrand48() % 64) / 2,
                      edges[random_bits() % (sizeof edges / sizeof *edges)]};
    return kinds[random_bits() % (sizeof kinds / sizeof *kinds)] * (mrand48() < 0 ? -1 : 1);
}

static void make_inputs(void) {
    for (size_t i = 0; i + 2 < INPUT_COUNT; i += 3) {
        float single = (float)random_real(128);
        double real = random_real(1024);
        inputs[i] = random_integer();
        memcpy(&inputs[i + 1], &single, sizeof single);
        memcpy(&inputs[i + 2], &real, sizeof real);
    }
    uniform = random_bits();
}

// Returns how many values differ, and adds to those compared.
static size_t compare_results(size_t *compared) {
    size_t wrong = 0;
    for (size_t i = 0; i < sizeof got.notes / sizeof(Note); i++) {
        const Note *right = &expected.notes[i], *note = &got.notes[i];
        u64 distance = note->value - right->value + right->tolerance;
        *compared += right->line != 0;
        if ((note->line != right->line || distance > 2UL * right->tolerance) &&
            wrong++ < MAX_REPORTS)
            printf("%s, thread %zu: line %u gave %#lx, where the host's line %u gave %#lx\n",
                   kernel->name, i / MAX_NOTES, note->line, note->value, right->line, right->value);
    }
    for (size_t i = 0; i < TOTAL_COUNT; i++)
        if (got.totals[i] != expected.totals[i] && wrong++ < MAX_REPORTS)
            printf("%s: total %zu is %#lx, where the host's is %#lx\n", kernel->name, i,
                   got.totals[i], expected.totals[i]);
    return wrong;
}

int main(int argc, char **argv) {
    MUST(argc != 3);
    void *module = load_cubin(argv[1], 0);
    MUST(cuCtxSetLimit(LIMIT_STACK_SIZE, DEVICE_STACK_SIZE));
    srand48(strtol(argv[2], NULL, 10));
    size_t compared = 0, wrong = 0;
    for (kernel = kernels; kernel < kernels + kernel_count; kernel++) {
        make_inputs();
        memset(&expected, 0, sizeof expected);
        run_on_device(module);
        for (host_block = 0; host_block < BLOCKS; host_block++)
            run_block_on_host();
        wrong += compare_results(&compared);
    }
    printf("%zu kernels, %zu values, %zu wrong\n", kernel_count, compared, wrong);
    return wrong || !compared;
}
