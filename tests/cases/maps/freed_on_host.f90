! The copy back must not put the old descriptor over a component that the host has freed.
! Right output: 2 F
module m
  type :: base
    integer :: id = 1
  end type
  type, extends(base) :: ext
    integer :: v = 42
    integer, allocatable :: a(:)
  end type
end module
use m
class(base), pointer :: s
type(ext), pointer :: x
allocate(x)
x%a = [2]
s => x
!$omp target data map(tofrom: s)
!$omp target
s%id = 2
!$omp end target
deallocate(x%a)
!$omp end target data
print *, x%id, allocated(x%a)
end
