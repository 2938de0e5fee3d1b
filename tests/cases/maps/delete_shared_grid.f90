! DELETE on f must not reach g%x through the pointer f%g.
! Right output: 70
module m
  type :: base
    integer :: id = 1
  end type
  type :: grid
    integer, allocatable :: x(:)
  end type
  type, extends(base) :: field
    integer, allocatable :: a(:)
    type(grid), pointer :: g => null()
  end type
  class(base), allocatable :: keep
end module
use m
type(grid), target :: g
type(field) :: f
allocate(field :: keep)
g%x = [7]; f%a = [1]; f%g => g
!$omp target enter data map(to: g)
!$omp target
g%x(1) = 70
!$omp end target
!$omp target enter data map(to: f)
!$omp target exit data map(delete: f)
!$omp target exit data map(from: g)
print *, g%x
end
