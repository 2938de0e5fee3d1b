character(6, k) :: s(2, 3), set
character(:, k), allocatable :: grown
logical :: mask(2, 3)
s = reshape([character(6, k) :: k_'abcab', k_'  x y', k_'', k_'abcabd', k_'Zebra', k_'abcab'], [2, 3 * one])
set = repeat(k_'ab', one)
mask = s /= k_'abcabd'

EXACT(adjustl(s)); EXACT(adjustr(s)); EXACT(trim(s(2, one))); EXACT(len_trim(s)); EXACT(len(s(1, 1)(one:4)))
EXACT(repeat(set(:3), 2 * one)); EXACT(s(1, 1)//set); EXACT(max(s(1, 1), set)); EXACT(min(set(:3), s(2, 1)))
EXACT(index(s, set(:2))); EXACT(index(s, set(:2), .true., 8)); EXACT(index(s(1, 1), set(2:2), back=mask))
EXACT(scan(s, set(:2))); EXACT(scan(s, set, .true.)); EXACT(verify(s, set)); EXACT(verify(s, set, mask, 2))
EXACT(s < set); EXACT(s >= s(1, 1)(:5)); EXACT(s == s(1, 1)); EXACT(merge(s, set, mask))
EXACT(ichar(s(:, :)(1:1))); EXACT(iachar(s(:, :)(2:2))); EXACT(char(64 + one, k)); EXACT(achar(96 + one, k))
EXACT(maxval(s)); ARRAY(minval(s, 2, mask)); EXACT(maxloc(s, mask)); ARRAY(minloc(s, one, back=.true.))
EXACT(findloc(s, k_'abcab', back=.true.)); ARRAY(findloc(s, set(:0), one))
ARRAY(eoshift(s, one)); ARRAY(cshift(s, one, 2)); ARRAY(pack(s, mask)); ARRAY(transpose(s))
grown = trim(s(1, 1)); grown = grown//grown(2:)//new_line(set)
EXACT(grown)
