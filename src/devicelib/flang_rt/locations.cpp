// FINDLOC, and MAXLOC and MINLOC along a dimension. LLVM has a loop for each pair of types, each
// kind of result and each direction: 158,000 lines of IR for one FINDLOC. Here one loop serves all,
// and looks at the type as it compares.
#include <flang-rt/runtime/reduction-templates.h>
#include <flang/Runtime/character.h>
#include <flang/Runtime/reduction.h>

namespace Fortran::runtime {
namespace {

// The type of an array's elements, or of the target.
struct Operand {
    TypeCategory category;
    int kind;
    size_t size;

    explicit Operand(const Descriptor &descriptor) : size{descriptor.ElementBytes()} {
        std::tie(category, kind) = *descriptor.type().GetCategoryAndKind();
    }

    bool is_whole() const {
        return category != TypeCategory::Real && category != TypeCategory::Complex;
    }

    __int128 whole(const char *at) const {
        __int128 value = kind == 1   ? *(const int8_t *)at
                         : kind == 2 ? *(const int16_t *)at
                         : kind == 4 ? *(const int32_t *)at
                         : kind == 8 ? *(const int64_t *)at
                                     : *(const __int128 *)at;
        // Moving UNSIGNED's range down onto INTEGER's keeps its order.
        if (category == TypeCategory::Unsigned)
            return value ^ (__int128)(~(unsigned __int128)0 << (8 * kind - 1));
        return category == TypeCategory::Logical ? value != 0 : value;
    }

    // An integer is converted to the kind of the real that it is compared with.
    double part(const char *at, int index, const Operand &other) const {
        if (index && category != TypeCategory::Complex)
            return 0;
        if (is_whole())
            return other.kind == 4 ? (float)whole(at) : (double)whole(at);
        return kind == 4 ? ((const float *)at)[index] : ((const double *)at)[index];
    }
};

enum Order {
    LESS = -1,
    EQUAL,
    GREATER,
    UNORDERED,
};

template <typename Value> Order order_of(Value left, Value right) {
    return left == right ? EQUAL : left < right ? LESS : left > right ? GREATER : UNORDERED;
}

template <typename Character>
Order compare_text(const char *left, size_t left_size, const char *right, size_t right_size) {
    return order_of(CharacterScalarCompare((const Character *)left, (const Character *)right,
                                           left_size / sizeof(Character),
                                           right_size / sizeof(Character)),
                    0);
}

Order compare(const Operand &x, const char *left, const Operand &y, const char *right) {
    if (x.category == TypeCategory::Character)
        return x.kind == 1   ? compare_text<char>(left, x.size, right, y.size)
               : x.kind == 2 ? compare_text<char16_t>(left, x.size, right, y.size)
                             : compare_text<char32_t>(left, x.size, right, y.size);
    if (x.is_whole() && y.is_whole())
        return order_of(x.whole(left), y.whole(right));
    return x.part(left, 1, y) != y.part(right, 1, x)
               ? UNORDERED
               : order_of(x.part(left, 0, y), y.part(right, 0, x));
}

// An accumulator, as the runtime's reductions take. It looks for an element that is equal to the
// target, or else for one that is less or greater than all others.
class Search {
  public:
    Search(const Descriptor &array, Order wanted, const Descriptor &target, bool is_backward)
        : array{array}, element{array}, other{target}, target{target.OffsetElement()},
          wanted{wanted}, is_backward{is_backward} {
    }

    bool has_kinds_of_device() const {
        auto is_known = [](const Operand &x) { return x.is_whole() || x.kind == 4 || x.kind == 8; };
        return is_known(element) && is_known(other);
    }

    void Reinitialize() {
        found = nullptr;
    }

    template <typename> bool AccumulateAt(const SubscriptValue at[]) {
        const char *value = array.Element<char>(at);
        if (!is_better(value))
            return true;
        found = value;
        for (int i = 0; i < array.rank(); i++)
            location[i] = at[i] - array.GetDimension(i).LowerBound() + 1;
        return wanted != EQUAL || is_backward;
    }

    template <typename Integer> void GetResult(Integer *result, int dimension = -1) const {
        if (dimension >= 0 || is_partial)
            *result = found ? location[dimension] : 0;
        else
            for (int i = 0; i < array.rank(); i++)
                result[i] = found ? location[i] : 0;
    }

    bool is_partial = false;

  private:
    bool is_better(const char *value) const {
        if (wanted == EQUAL)
            return compare(element, value, other, target) == EQUAL;
        if (!found)
            return true;
        Order order = compare(element, value, element, found);
        if (order == UNORDERED && compare(element, found, element, found) == UNORDERED)
            return is_backward || compare(element, value, element, value) == EQUAL;
        return order == wanted || (order == EQUAL && is_backward);
    }

    const Descriptor &array;
    Operand element, other;
    const char *target, *found = nullptr;
    Order wanted;
    bool is_backward;
    SubscriptValue location[maxRank];
};

void check(const Search &search, int kind, Terminator &terminator, const char *intrinsic) {
    CheckIntegerKind(terminator, kind, intrinsic);
    if (!search.has_kinds_of_device())
        terminator.Crash("%s: a GPU has reals of kinds 4 and 8 only", intrinsic);
}

void search_along(Descriptor &result, const Descriptor &array, Search &&search, int kind,
                  int dimension, const Descriptor *mask, Terminator terminator,
                  const char *intrinsic) {
    check(search, kind, terminator, intrinsic);
    search.is_partial = true;
    ApplyIntegerKind<PartialLocationHelper<Search>::Functor, void>(
        kind, terminator, result, array, dimension, mask, terminator, intrinsic, search);
}

} // namespace

extern "C" {

void RTDEF(Findloc)(Descriptor &result, const Descriptor &array, const Descriptor &target, int kind,
                    const char *file, int line, const Descriptor *mask, bool is_backward) {
    Terminator terminator{file, line};
    Search search{array, EQUAL, target, is_backward};
    check(search, kind, terminator, "FINDLOC");
    result.Establish(TypeCategory::Integer, kind, nullptr, 1, nullptr, CFI_attribute_allocatable);
    result.GetDimension(0).SetBounds(1, array.rank());
    ReturnError(terminator, result.Allocate(kNoAsyncObject));
    DoTotalReduction<void>(array, 0, mask, search, "FINDLOC", terminator);
    ApplyIntegerKind<LocationResultHelper<Search>::Functor, void>(kind, terminator, search, result);
}

void RTDEF(FindlocDim)(Descriptor &result, const Descriptor &array, const Descriptor &target,
                       int kind, int dimension, const char *file, int line, const Descriptor *mask,
                       bool is_backward) {
    search_along(result, array, {array, EQUAL, target, is_backward}, kind, dimension, mask,
                 Terminator{file, line}, "FINDLOC");
}

void RTDEF(MaxlocDim)(Descriptor &result, const Descriptor &array, int kind, int dimension,
                      const char *file, int line, const Descriptor *mask, bool is_backward) {
    search_along(result, array, {array, GREATER, array, is_backward}, kind, dimension, mask,
                 Terminator{file, line}, "MAXLOC");
}

void RTDEF(MinlocDim)(Descriptor &result, const Descriptor &array, int kind, int dimension,
                      const char *file, int line, const Descriptor *mask, bool is_backward) {
    search_along(result, array, {array, LESS, array, is_backward}, kind, dimension, mask,
                 Terminator{file, line}, "MINLOC");
}

} // extern "C"
} // namespace Fortran::runtime
