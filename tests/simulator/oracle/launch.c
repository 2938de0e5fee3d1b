// usage: launch CUBIN STEP...
// Takes the steps in order, and stops at the first error. A step is NAME or NAME=NUMBER:
//   device=N                 load the cubin there; the first is device 0
//   threads=N stack=N heap=N for later launches
//   registered read-only pinned device-memory     give kernels such a page, not a plain one
//   free peek                free that memory, or read it on the host
//   no-context=0|1           print with no current context, on the default stream or a new one
// Any other name is a kernel of behaviour.cu, whose result is printed.
#include "driver.h"

#include <stdbool.h>
#include <string.h>

enum {
    PAGE = 4096,
    REGISTER_READ_ONLY = 8,
    FIRST_VALUE = 42,
};

static _Alignas(PAGE) long page[PAGE / sizeof(long)] = {FIRST_VALUE};
static void *module, *memory = page;
static unsigned threads = 1;

static void launch(const char *name, long number) {
    void *kernel, *result;
    long value = 0;
    MUST(cuModuleGetFunction(&kernel, module, name));
    MUST(cuMemAlloc_v2(&result, sizeof value));
    MUST(cuMemcpy(result, &value, sizeof value));
    MUST(cuLaunchKernel(kernel, 1, 1, 1, threads, 1, 1, 0, NULL,
                        (void *[]){&memory, &number, &result}, NULL));
    MUST(cuCtxSynchronize());
    MUST(cuMemcpy(&value, result, sizeof value));
    MUST(cuMemFree_v2(result));
    printf("%ld\n", value);
}

static void launch_with_no_context(bool has_stream) {
    void *kernel, *stream = NULL, *nothing = NULL;
    MUST(cuModuleGetFunction(&kernel, module, "print"));
    MUST(has_stream && cuStreamCreate(&stream, 0));
    MUST(cuCtxSetCurrent(NULL));
    MUST(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream,
                        (void *[]){&nothing, &nothing, &nothing}, NULL));
    MUST(cuStreamSynchronize(stream));
}

static bool is(const char *step, const char *name) {
    return strcmp(step, name) == 0;
}

static void take(const char *cubin, const char *step, long number) {
    if (is(step, "device")) {
        module = load_cubin(cubin, (int)number);
    } else if (is(step, "threads")) {
        threads = (unsigned)number;
    } else if (is(step, "stack") || is(step, "heap")) {
        int limit = is(step, "stack") ? LIMIT_STACK_SIZE : LIMIT_MALLOC_HEAP_SIZE;
        MUST(cuCtxSetLimit(limit, (size_t)number));
    } else if (is(step, "registered") || is(step, "read-only")) {
        MUST(cuMemHostRegister_v2(page, PAGE, is(step, "read-only") ? REGISTER_READ_ONLY : 0));
    } else if (is(step, "pinned") || is(step, "device-memory")) {
        MUST((is(step, "pinned") ? cuMemAllocHost_v2 : cuMemAlloc_v2)(&memory, PAGE));
        MUST(cuMemcpy(memory, page, PAGE));
    } else if (is(step, "no-context")) {
        launch_with_no_context(number);
    } else if (is(step, "free")) {
        MUST(cuMemFree_v2(memory));
    } else if (is(step, "peek")) {
        printf("%ld\n", *(volatile long *)memory);
    } else {
        launch(step, number);
    }
}

int main(int argc, char **argv) {
    module = load_cubin(argv[1], 0);
    for (int i = 2; i < argc; i++) {
        const char *step = strsep(&argv[i], "=");
        take(argv[1], step, argv[i] ? strtol(argv[i], NULL, 0) : 0);
    }
    return 0;
}
