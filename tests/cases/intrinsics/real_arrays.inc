real(k) :: a(3, 4), v(4)
#include "arrays.inc"
a = values; v = a(3, :)
#include "any_type.inc"
#include "any_number.inc"
#include "any_ordered.inc"
NEAR(norm2(a), 1, 1); NEAR(norm2(a, one), 1, 1); ARRAY(matmul(a, cmplx(v, 1, 4)))
a(1, :) = a(1, 2) / a(1, 2) ! NaN
ARRAY(maxloc(a, one)); ARRAY(minloc(a, 2 * one)); EXACT(maxloc(a, back=.true.)); EXACT(minval(a))
