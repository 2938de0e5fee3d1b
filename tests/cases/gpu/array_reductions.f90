! Reductions of arrays, at each level of a kernel.
module counting
  implicit none
contains
  integer function odd_minus_even(n)
    integer, intent(in) :: n
    integer :: sums(0:1), i
    sums = 0
    !$omp parallel do reduction(+: sums)
    do i = 1, n
      sums(mod(i, 2)) = sums(mod(i, 2)) + i
    end do
    odd_minus_even = sums(1) - sums(0)
  end function
end module

program main
  use counting
  implicit none
  integer, parameter :: n = 150
  integer :: bins(0:3), r(3), total, i
  real(8), allocatable :: peaks(:, :)
  complex(8) :: z(2)
  logical :: seen(2)

  bins = 1; total = 0; seen = .false.
  allocate(peaks(2, 2), source=0d0)
  !$omp target teams distribute parallel do reduction(+: bins, total) reduction(max: peaks) reduction(.or.: seen)
  do i = 1, n
    bins(mod(i, 4)) = bins(mod(i, 4)) + i
    total = total + 1
    peaks(mod(i, 2) + 1, 2) = max(peaks(mod(i, 2) + 1, 2), dble(i))
    seen(2) = seen(2) .or. i == 77
  end do
  print *, 'combined', bins, total, peaks, seen

  z = 0
  !$omp target parallel do simd reduction(+: bins, z) num_threads(32)
  do i = 1, n
    bins(mod(i, 4)) = bins(mod(i, 4)) + i
    z(2) = z(2) + cmplx(i, 1, 8)
  end do
  print *, 'threads', bins, z

  !$omp target teams distribute reduction(+: bins)
  do i = 1, 9
    bins(mod(i, 4)) = bins(mod(i, 4)) + odd_minus_even(i)
  end do
  print *, 'teams', bins

  !$omp target teams distribute parallel do map(from: r)
  do i = 1, 3
    r(i) = odd_minus_even(10 + i)
  end do
  print *, 'nested', r
end program
