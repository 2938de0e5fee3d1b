// Walks arrays without the runtime's subscripts, each set of which takes 120 bytes of stack.
#pragma once

#include <flang-rt/runtime/descriptor.h>

namespace fatweld {

using namespace Fortran::runtime;

// Gives an array's elements in order, and a scalar again and again.
class Elements {
  public:
    explicit Elements(const Descriptor &array)
        : array{array}, stride{array.rank() ? array.GetDimension(0).ByteStride() : 0} {
    }

    [[gnu::always_inline]] char *next() {
        if (!left_in_column) {
            element = column_start(array, columns++);
            left_in_column = array.rank() ? array.GetDimension(0).Extent() : SIZE_MAX;
        }
        left_in_column--;
        element += stride;
        return element - stride;
    }

  private:
    static char *column_start(const Descriptor &array, size_t column) {
        char *start = array.OffsetElement();
        for (int i = 1; column; i++) {
            const Dimension &dimension = array.GetDimension(i);
            size_t extent = dimension.Extent();
            start += column % extent * dimension.ByteStride();
            column /= extent;
        }
        return start;
    }

    const Descriptor &array;
    SubscriptValue stride;
    char *element = nullptr;
    size_t left_in_column = 0, columns = 0;
};

} // namespace fatweld
