complex(k) :: a(3, 4), v(4)
#include "arrays.inc"
a = cmplx(values, values(3:1:-1, :) + 2, k); v = a(3, :)
#include "any_type.inc"
#include "any_number.inc"
