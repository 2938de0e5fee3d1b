// usage: replay ROUNDS SEED_FILE...
// Stands in for libFuzzer in the test suite: runs each seed, and the same damaged forms of it every
// time.
#include "base/file.h"
#include "fuzz.h"

#include <string.h>

static void damage_and_run(Bytes seed, unsigned short random[3]) {
    static const uint8_t values[] = {0, 1, 8, 0x7f, 0x80, 0xff, '(', '"'};
    size_t size = nrand48(random) % 8 ? seed.size : (size_t)nrand48(random) % seed.size + 1;
    uint8_t *copy = malloc(size); // exactly, so that a sanitizer sees its end
    require(copy);
    memcpy(copy, seed.data, size);
    for (long count = nrand48(random) % 4 + 1; count > 0; count--) {
        // Headers lie at the two ends.
        size_t offset = (size_t)nrand48(random) % size, near = offset % 2048;
        long where = nrand48(random) % 3;
        copy[where == 0   ? offset
             : where == 1 ? near
                          : size - 1 - near] = values[(size_t)nrand48(random) % sizeof values];
    }
    LLVMFuzzerTestOneInput(copy, size);
    free(copy);
}

int main(int argc, char **argv) {
    require(argc > 2);
    SCOPED_ARENA(arena);
    long runs = 0;
    for (int i = 2; i < argc; i++) {
        Bytes seed;
        unsigned short random[3] = {1, 2, 3};
        require(file_read(&arena, argv[i], &seed, &(Diag){.arena = &arena}) && seed.size);
        LLVMFuzzerTestOneInput(seed.data, seed.size);
        for (long round = strtol(argv[1], NULL, 10); round > 0; round--, runs++)
            damage_and_run(seed, random);
    }
    return printf("%ld runs\n", runs) < 0;
}
