// What flang's code and its runtime need of the C library, beside mathematics and the heap.
#include "devicelib/stop.h"

#include <stddef.h>

int memcmp(const void *left, const void *right, size_t size) {
    for (const unsigned char *a = left, *b = right; size--; a++, b++)
        if (*a != *b)
            return *a - *b;
    return 0;
}

void *memcpy(void *to, const void *from, size_t size) {
    return __builtin_memcpy(to, from, size);
}

void *memmove(void *to, const void *from, size_t size) {
    return __builtin_memmove(to, from, size);
}

void *memset(void *to, int value, size_t size) {
    return __builtin_memset(to, value, size);
}

size_t strlen(const char *text) {
    size_t length = 0;
    while (text[length])
        length++;
    return length;
}

// libdevice's is an approximation.
float sqrtf(float x) {
    return __builtin_sqrtf(x);
}

_Noreturn void abort(void) {
    __fatweld_fail("abort was called");
}

// NEAREST, SCALE and others signal overflow through these. A GPU has no flags to raise.
int _FortranAMapException(int exceptions) {
    return exceptions;
}

int feraiseexcept(int exceptions) {
    (void)exceptions;
    return 0;
}

void _FortranAferaiseexcept(int exceptions) {
    (void)exceptions;
}
