! Threads map one read-only polymorphic object. Every kernel should see 42.
! Right output: wrong: 0
module m
  type :: shape
    integer :: id = 1
  end type
  type, extends(shape) :: circle
    integer :: pad(30) = 0
    integer :: radius = 42
  end type
contains
  integer function look(s) result(r)
    class(shape), intent(in) :: s
    r = -1
    !$omp target map(to: s) map(from: r)
    select type (s)
    type is (circle)
      r = s%radius
    end select
    !$omp end target
  end function
end module
program race
  use m
  class(shape), allocatable :: s
  integer :: i, bad
  allocate(circle :: s)
  bad = 0
  !$omp parallel do reduction(+: bad)
  do i = 1, 100000
    if (look(s) /= 42) bad = bad + 1
  end do
  print *, 'wrong:', bad
end
