! Threads map one object and read only its base. Use four threads or more.
! Right output: 0
module m
  type :: shape
    integer :: id = 1
  end type
  type, extends(shape) :: circle
    integer :: radius(30) = 42
  end type
contains
  integer function look(s) result(r)
    class(shape), intent(in) :: s
    !$omp target map(to: s) map(from: r)
    r = s%id
    !$omp end target
  end function
end module
use m
class(shape), allocatable :: s
integer :: i, bad
allocate(circle :: s)
bad = 0
!$omp parallel do reduction(+: bad)
do i = 1, 100000
  if (look(s) /= 1) bad = bad + 1
end do
print *, bad
end
