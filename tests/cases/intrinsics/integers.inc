integer(k) :: i(6), j(6), moved
integer :: at(6), width(6)
i = one * [0_k, 1_k, -1_k, 77_k, huge(i), -huge(i) / 3_k]
j = one * [5_k, -3_k, 7_k, -11_k, huge(i) / 5_k, 9_k]
at = one * [0, 1, 3, 4, 8 * k - 2, 8 * k - 1]
width = one * [8 * k, 3, 0, 4, 2, 1]

EXACT(abs(i)); EXACT(sign(i, j)); EXACT(dim(j, i / 2_k)); EXACT(max(i, j)); EXACT(min(i, j)); EXACT(i / j)
EXACT(mod(i, j)); EXACT(modulo(i, j)); EXACT(int(j(:4), min(k, 8))**int(at(:4) / 2, min(k, 8))); EXACT(real(i)); EXACT(dble(i))
EXACT(int(j(:4), 1)); EXACT(int(i, 16)); EXACT(cmplx(i, j, 8)); EXACT(out_of_range(i, 0_1))
EXACT(selected_int_kind(j(3)))
EXACT(iand(i, j)); EXACT(ior(i, j)); EXACT(ieor(i, j)); EXACT(not(i)); EXACT(merge_bits(i, j, 85_k))
EXACT(btest(i, at)); EXACT(ibset(i, at)); EXACT(ibclr(i, at)); EXACT(ibits(i, at, width))
EXACT(ishft(i, at)); EXACT(ishft(i, -at)); EXACT(ishftc(j, at)); EXACT(ishftc(j, -one, 3 + width / 2))
EXACT(shiftl(i, width)); EXACT(shiftr(i, width)); EXACT(shifta(i, width))
EXACT(dshiftl(i, j, at)); EXACT(dshiftr(i, j, at)); EXACT(maskl(width, k)); EXACT(maskr(width, k))
EXACT(leadz(i)); EXACT(trailz(i)); EXACT(popcnt(i)); EXACT(poppar(i))
EXACT(bge(i, j)); EXACT(bgt(i, j)); EXACT(ble(i, j)); EXACT(blt(i, j))
moved = j(2)
call mvbits(i(4), at(2), width(2), moved, at(3))
EXACT(moved)
