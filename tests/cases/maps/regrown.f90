! ALWAYS sends a component anew, though malloc may give it the address of the old, shorter one.
! Right output: 3 8
module m
  type :: base
    integer :: id = 1
  end type
  type, extends(base) :: ext
    integer, allocatable :: a(:)
  end type
end module
use m
class(ext), allocatable :: s
integer :: n, r
allocate(s)
s%a = [5]
!$omp target enter data map(to: s)
deallocate(s%a)
allocate(s%a(3))
s%a(:) = [6, 7, 8]
!$omp target map(always, to: s) map(from: n, r)
n = size(s%a)
r = s%a(3)
!$omp end target
print *, n, r
end
