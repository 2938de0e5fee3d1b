integer(k) :: a(3, 4), v(4)
#include "arrays.inc"
a = values; v = a(3, :)
#include "any_type.inc"
#include "any_number.inc"
#include "any_ordered.inc"
EXACT(iall(v)); ARRAY(iall(a, one)); EXACT(iany(a, mask)); ARRAY(iany(a, 2)); EXACT(iparity(a))
ARRAY(iparity(a, one, mask)); ARRAY(matmul(a, real(v))); EXACT(dot_product(v, dble(v)))
