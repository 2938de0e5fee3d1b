! Of a(3, 4), v(4) and mask(3, 4).
EXACT(maxval(a)); EXACT(minval(a, mask)); ARRAY(maxval(a, one, mask)); ARRAY(minval(a, 2))
EXACT(maxval(a(:, :one - 1))); EXACT(maxloc(a)); EXACT(minloc(a, mask, 2, .true.))
ARRAY(maxloc(a, one, mask)); ARRAY(minloc(a, 2 * one, back=.true.)); ARRAY(maxloc(a, one, one < 0))
EXACT(minloc(v, 1, mask(1, :), 8))
