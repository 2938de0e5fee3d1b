! DO CONCURRENT as a kernel, with each kind of locality.
program main
  implicit none
  integer, parameter :: n = 300
  integer :: width(n), twice(n), least, most, total, bits, mask, found, untouched, t, u, pair(2), i, j
  integer :: row(0:2), marks(3)
  real :: low
  real(8) :: high, bottom
  logical :: any_wide
  complex(8) :: z
  width = [(mod(i * 37, 301) + 2, i = 1, n)]
  least = 1000; most = -1; total = 5; bits = 0; mask = -1; low = 1e9; high = -1; bottom = 1e9; any_wide = .false.
  do concurrent (i = 1:n) reduce(min: least, low, bottom) reduce(max: most, high) reduce(+: total)
    least = min(least, width(i))
    most = max(width(i), most)
    low = min(low, width(i) / 2.)
    high = max(high, width(i) / 4d0)
    bottom = min(bottom, width(i) / 4d0)
    total = total + width(i)
  end do
  print *, 'reduce', least, most, total, low, high, bottom

  do concurrent (i = 1:n) reduce(ieor: bits) reduce(iand: mask) reduce(.or.: any_wide)
    bits = ieor(bits, width(i))
    mask = iand(mask, ior(width(i), 1024))
    any_wide = any_wide .or. width(i) > 299
  end do
  print *, 'bits', bits, mask, any_wide

  found = 0; untouched = 4; u = 6; z = (1, 2)
  do concurrent (i = 1:n) local(u, pair) shared(found)
    t = 0
    do j = 1, 2
      t = t + width(i)
    end do
    u = t
    pair(1) = u; pair(2) = i
    twice(i) = pair(1) + pair(2) + int(z%im)
    if (width(i) == 39) found = i
    if (width(i) < 0) untouched = i
  end do
  print *, 'locality', sum(twice), found, untouched, u

  marks = 0
  do concurrent (i = 1:n)
    do j = 0, 2
      row(j) = i * j
    end do
    call fill(pair, width(i))
    twice(i) = sum(row) + pair(2)
    if (width(i) == 39) marks(2) = i
  end do
  print *, 'work arrays', sum(twice), marks

  do concurrent (i = 1:n)
    t = mod(i, 3)
    row(t) = i
    call fill(pair, row(t))
    twice(i) = row(t) + pair(2)
  end do
  print *, 'chosen places', sum(twice)
contains
  pure subroutine fill(values, first)
    integer, intent(out) :: values(2)
    integer, intent(in) :: first
    values = [first, 2 * first]
  end subroutine
end program
