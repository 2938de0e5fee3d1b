// Copies of bytes and of arrays. LLVM has a loop for each type and rank, which would be three
// quarters of what an assignment brings into a kernel.
#include "devicelib/flang_rt/elements.h"

#include <flang-rt/runtime/tools.h>

namespace {

template <typename Unit> void move_in(char *to, const char *from, size_t size) {
    typedef Unit Alias __attribute__((may_alias));
    bool is_backward = (uintptr_t)to - (uintptr_t)from < size;
    ptrdiff_t step = is_backward ? -sizeof(Unit) : sizeof(Unit);
#pragma nounroll
    for (ptrdiff_t at = is_backward ? size + step : 0; size; size -= sizeof(Unit), at += step)
        *(Alias *)(to + at) = *(const Alias *)(from + at);
}

} // namespace

void fatweld::move(void *to, const void *from, size_t size) {
    uintptr_t bits = (uintptr_t)to | (uintptr_t)from | size;
    if (bits % 8 == 0)
        move_in<uint64_t>((char *)to, (const char *)from, size);
    else if (bits % 4 == 0)
        move_in<uint32_t>((char *)to, (const char *)from, size);
    else
        move_in<uint8_t>((char *)to, (const char *)from, size);
}

namespace Fortran::runtime {

Descriptor &Descriptor::operator=(const Descriptor &that) {
    move_in<uint64_t>((char *)this, (const char *)&that, that.SizeInBytes());
    return *this;
}

void ShallowCopy(const Descriptor &to, const Descriptor &from) {
    size_t count = to.Elements(), size = to.ElementBytes();
    if (to.IsContiguous() && from.IsContiguous())
        return fatweld::move(to.OffsetElement(), from.OffsetElement(), count * size);
    for (fatweld::Elements targets{to}, sources{from}; count--;)
        fatweld::move(targets.next(), sources.next(), size);
}

void ShallowCopy(const Descriptor &to, const Descriptor &from, bool, bool) {
    ShallowCopy(to, from);
}

} // namespace Fortran::runtime
