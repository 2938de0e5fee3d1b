// Assignment and destruction of plain data: an intrinsic type, or a derived type with no
// allocatable part, finaliser or defined assignment. These replace LLVM's in a second copy of the
// entry points, which thus needs no work queue. src/worker/fortran/runtime_calls.c picks the copy.
#include "devicelib/flang_rt/elements.h"

#include <flang-rt/runtime/assign-impl.h>
#include <flang-rt/runtime/derived.h>
#include <flang-rt/runtime/stat.h>
#include <flang-rt/runtime/type-info.h>
#include <flang/Runtime/assign.h>

namespace Fortran::runtime {
namespace {

struct Range {
    const char *start, *end;
};

Range range_of(const Descriptor &array) {
    Range range{array.OffsetElement(), array.OffsetElement(array.ElementBytes())};
    for (int i = 0; i < array.rank(); i++) {
        const Dimension &dimension = array.GetDimension(i);
        SubscriptValue span = (dimension.Extent() - 1) * dimension.ByteStride();
        range =
            span < 0 ? Range{range.start + span, range.end} : Range{range.start, range.end + span};
    }
    return range;
}

bool may_overlap(const Descriptor &left, const Descriptor &right) {
    Range a = range_of(left), b = range_of(right);
    return a.start < b.end && b.start < a.end;
}

const typeInfo::DerivedType *type_of(const Descriptor &object) {
    return object.Addendum() ? object.Addendum()->derivedType() : nullptr;
}

bool takes_length(const Descriptor &to, int flags) {
    return to.type().IsCharacter() ? !(flags & ExplicitLengthCharacterLHS) : flags & PolymorphicLHS;
}

bool must_reallocate(const Descriptor &to, const Descriptor &from, int flags) {
    if (!(flags & MaybeReallocate))
        return false;
    for (int i = 0; i < from.rank(); i++)
        if (to.GetDimension(i).Extent() != from.GetDimension(i).Extent())
            return true;
    return takes_length(to, flags) && to.ElementBytes() != from.ElementBytes();
}

void allocate_like(Descriptor &to, const Descriptor &from, Terminator &terminator, int flags) {
    if (!to.IsAllocated() && to.rank() != from.rank())
        terminator.Crash("Assign: mismatched ranks (%d != %d) in assignment to unallocated "
                         "allocatable",
                         to.rank(), from.rank());
    if (takes_length(to, flags) || (!to.Addendum() && !to.type().IsCharacter()))
        to.raw().elem_len = from.ElementBytes();
    else if (const typeInfo::DerivedType *type = type_of(to))
        to.raw().elem_len = type->sizeInBytes();
    if (flags & PolymorphicLHS && to.Addendum())
        *to.Addendum() = from.Addendum() ? *from.Addendum() : DescriptorAddendum{};
    to.raw().type = from.raw().type;
    for (int i = 0; i < from.rank(); i++)
        to.GetDimension(i).SetBounds(from.GetDimension(i).LowerBound(),
                                     from.GetDimension(i).UpperBound());
    ReturnError(terminator, to.Allocate(kNoAsyncObject));
}

// Characters are cut short or padded with blanks.
void copy_element(const Descriptor &to, char *target, const char *source, size_t size) {
    fatweld::move(target, source, std::min(size, to.ElementBytes()));
    int type = to.raw().type;
    size_t kind = type == CFI_type_char32_t ? 4 : type == CFI_type_char16_t ? 2 : 1;
    for (size_t i = size; i < to.ElementBytes(); i++)
        target[i] = i & (kind - 1) ? 0 : ' ';
}

void copy_elements(const Descriptor &to, const Descriptor &from, Terminator &terminator) {
    size_t count = to.InlineElements(), size = from.ElementBytes();
    if (from.rank() && count != from.InlineElements())
        terminator.Crash(
            "Assign: mismatching element counts in array assignment (to %zd, from %zd)", count,
            from.InlineElements());
    if (to.rank() == from.rank() && to.ElementBytes() == size && to.IsContiguous() &&
        from.IsContiguous())
        return fatweld::move(to.OffsetElement(), from.OffsetElement(), count * size);
    char *packed = nullptr;
    if (count && from.rank() && may_overlap(to, from)) {
        packed = (char *)AllocateMemoryOrCrash(terminator, count * size);
        fatweld::Elements sources{from};
        for (size_t i = 0; i < count; i++)
            fatweld::move(packed + i * size, sources.next(), size);
    }
    fatweld::Elements targets{to}, sources{from};
    for (size_t i = 0; i < count; i++)
        copy_element(to, targets.next(), packed ? packed + i * size : sources.next(), size);
    if (packed)
        FreeMemory(packed);
}

} // namespace

void Assign(Descriptor &to, const Descriptor &from, Terminator &terminator, int flags, MemmoveFct) {
    void *replaced = nullptr; // freed last, since the value may lie in it
    if (to.IsAllocatable() && (!to.IsAllocated() || must_reallocate(to, from, flags))) {
        replaced = to.raw().base_addr;
        allocate_like(to, from, terminator, flags);
    } else if (!to.IsAllocated() && to.InlineElements()) {
        terminator.Crash("Assign: left-hand side variable is neither allocated nor allocatable");
    }
    copy_elements(to, from, terminator);
    if (replaced)
        FreeMemory(replaced);
}

void DoFromSourceAssign(Descriptor &to, const Descriptor &from, Terminator &terminator,
                        MemmoveFct) {
    copy_elements(to, from, terminator);
}

void Destroy(const Descriptor &, bool, const typeInfo::DerivedType &, Terminator *) {
}

void Finalize(const Descriptor &, const typeInfo::DerivedType &, Terminator *) {
}

extern "C" [[gnu::always_inline]] bool __fatweld_is_plain(const Descriptor &object) {
    const typeInfo::DerivedType *type = type_of(object);
    return !type || (type->noDestructionNeeded() && type->noFinalizationNeeded() &&
                     type->noDefinedAssignment());
}

} // namespace Fortran::runtime
