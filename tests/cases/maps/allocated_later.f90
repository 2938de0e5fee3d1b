! A component is allocated after its holder was mapped.
! Right output: 7 4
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
type(ext) :: x
!$omp target enter data map(to: x)
x%a = [3, 4]
!$omp target map(tofrom: x)
x%a(1) = x%a(1) + x%a(2)
!$omp end target
print *, x%a
end
