// LLVM's array constructor, which grows with realloc. A GPU has none, and its heap does not tell a
// block's size, so that is taken from the variables around the one call.
#include <flang-rt/runtime/memory.h>

static void *grow(const Fortran::runtime::Terminator &terminator, void *old, size_t old_size,
                  size_t size) {
    void *grown = Fortran::runtime::AllocateMemoryOrCrash(terminator, size);
    fatweld::move(grown, old, old_size);
    Fortran::runtime::FreeMemory(old);
    return grown;
}

#define ReallocateMemoryOrCrash(terminator, old, size)                                             \
    grow(terminator, old, (vector.actualAllocationSize * to.ElementBytes()), size)
#include <array-constructor.cpp>
#undef ReallocateMemoryOrCrash
