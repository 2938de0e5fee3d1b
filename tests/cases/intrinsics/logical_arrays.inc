logical(k) :: a(3, 4), v(4)
#include "arrays.inc"
a = values > 1; v = a(3, :)
#include "any_type.inc"
EXACT(all(a)); ARRAY(all(a, one)); EXACT(any(v)); ARRAY(any(a, 2 * one)); EXACT(count(a))
ARRAY(count(a, one, 2)); EXACT(parity(a)); ARRAY(parity(a, 2)); EXACT(dot_product(v, a(1, :)))
ARRAY(matmul(a, v)); EXACT(findloc(a, .false.)); ARRAY(findloc(a, .true._1, one)); EXACT(logical(a, 2))
