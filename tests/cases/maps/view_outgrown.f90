! A resident object holds a view of an array, and a kernel then maps all of that array.
! Right output: 1 12 3 4 50
module m
  type :: base
    integer, allocatable :: a(:)
    integer, pointer :: view(:) => null()
  end type
  type, extends(base) :: ext
    integer, pointer :: whole(:) => null()
  end type
end module
use m
class(base), allocatable :: x
integer, target :: grid(5) = [1, 2, 3, 4, 5]
allocate(x, source=ext(view=grid(1:2), whole=grid))
!$omp target enter data map(to: x)
!$omp target map(x, grid)
x%view(2) = 12
grid(5) = 50
!$omp end target
!$omp target exit data map(from: x)
print *, grid
end
