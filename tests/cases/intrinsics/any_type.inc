! Of a(3, 4), v(4) and mask(3, 4).
ARRAY(cshift(v, one)); ARRAY(cshift(a, [1, -2, 5] * one, 2)); ARRAY(eoshift(v, -one, v(1)))
ARRAY(eoshift(a, [1, 0, -1, 2] * one, v)); ARRAY(pack(a, mask)); ARRAY(pack(v, mask(1, :), [v, v]))
ARRAY(unpack([v, v, v], mask, a)); ARRAY(reshape(a, [2, 7] * one, v, [2, 1])); ARRAY(spread(v, 1, 2 * one))
ARRAY(transpose(a)); ARRAY(merge(a, v(2), mask)); ARRAY(transfer(a, v)); ARRAY(a(3:1:-2, [4, 1] * one))
