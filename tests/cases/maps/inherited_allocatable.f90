! flang gives pieces of the object to its mapper, which cannot take them.
! Right output: 8
module m
  type :: base
    integer :: id = 1
    integer, allocatable :: a(:)
  end type
  type, extends(base) :: child
    integer :: n = 2
  end type
end module
use m
type(child) :: w
w%a = [5, 6]
!$omp target map(tofrom: w)
w%a(1) = w%a(2) + w%n
!$omp end target
print *, w%a(1)
end
