! Of a(3, 4), v(4) and mask(3, 4). The values are small and whole, so no sum depends on its order.
EXACT(sum(a)); EXACT(sum(a, mask)); ARRAY(sum(a, one)); ARRAY(sum(a, 2, mask))
EXACT(product(v)); ARRAY(product(a, one, mask) + 0); EXACT(dot_product(v, a(2, :)))
ARRAY(matmul(a, v)); ARRAY(matmul(v(:3), a)); ARRAY(matmul(transpose(a), a))
EXACT(findloc(a, v(2))); EXACT(findloc(a, 2, mask, 8, .true.)); ARRAY(findloc(a, v(3), 2 * one, kind=1))
