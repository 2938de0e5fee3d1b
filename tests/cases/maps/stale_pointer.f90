! A pointer component is mapped by name, and deallocated, again and again.
! Right output: 3 1.0 2.0 3.0 F F F F
module sets
  implicit none
  type :: set
    integer :: round = 0
    real, pointer :: psi(:) => null()
  end type
  type, extends(set) :: angle_set
    integer :: angles = 8
  end type
end module
program main
  use sets
  class(set), pointer :: s
  integer :: k
  real :: got(3)
  logical :: live(3)
  allocate(angle_set :: s)
  !$omp target enter data map(to: s)
  do k = 1, 3
    allocate(s%psi(10 * k), source=real(k))
    !$omp target enter data map(to: s%psi)
    !$omp target map(tofrom: got)
    s%round = s%round + 1
    got(k) = s%psi(10 * k)
    !$omp end target
    !$omp target exit data map(release: s%psi)
    deallocate(s%psi)
    !$omp target update from(s%round)
    live(k) = associated(s%psi)
  end do
  !$omp target exit data map(from: s)
  print '(i0,3f4.1,4l2)', s%round, got, live, associated(s%psi)
end
