// Each file in this folder lists its tests in a suite, and main.c runs them all.
#pragma once

#include "base/diag.h"
#include "base/text.h"

#include <setjmp.h>

#undef fail // cmocka has one of its own
#include <cmocka.h>

typedef struct {
    const struct CMUnitTest *tests;
    size_t count;
} Suite;

#define SUITE(name, ...)                                                                           \
    static const struct CMUnitTest name##_tests[] = {__VA_ARGS__};                                 \
    const Suite name##_suite = {name##_tests, COUNT_OF(name##_tests)}

// A test gets an arena that is freed after it, and a diag that uses it.
#define TEST(name)                                                                                 \
    static void name##_body(Arena *arena, Diag *diag);                                             \
    static void name(void **state) {                                                               \
        (void)state;                                                                               \
        SCOPED_ARENA(arena);                                                                       \
        name##_body(&arena, &(Diag){.arena = &arena});                                             \
    }                                                                                              \
    static void name##_body(__attribute__((unused)) Arena *arena,                                  \
                            __attribute__((unused)) Diag *diag)

// Property tests use a fixed seed, so a failure repeats.
typedef struct {
    uint64_t state;
} Random;

uint64_t random_below(Random *random, uint64_t limit);
Bytes random_bytes(Arena *arena, Random *random, size_t most);
// A copy of exactly its own size, so that ASan sees any overrun, with some bytes changed or cut.
Bytes random_damage(Arena *arena, Random *random, Bytes original);

void assert_same_bytes(Bytes actual, Bytes expected);
