// The image's own copy of Fortran's runtime calls this before it aborts, and the units are the
// host's. worker/fortran/host_calls.c asks for it.
#include "abi/channel.h"

void _FortranAFlush(int unit);
void flush_on_error(const void *terminator) __asm__(FLUSH_ON_ERROR_SYMBOL);

enum {
    ALL_UNITS = -1,
};

void flush_on_error(const void *terminator) {
    (void)terminator;
    _FortranAFlush(ALL_UNITS);
}
