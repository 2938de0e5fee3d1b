! A component is reallocated, perhaps where it was, and its view then has the range that it had before.
! Right output: 7 18 9 10 11
module m
  type :: field
    integer, allocatable :: a(:)
    integer, pointer :: view(:) => null()
  end type
end module
use m
type(field), target :: x
x%a = [1, 2, 3, 4, 5, 6]
x%view => x%a(1:2)
!$omp target enter data map(to: x)
x%a = [7, 8, 9, 10, 11]
x%view => x%a(1:2)
!$omp target map(x)
x%view(2) = x%view(2) + x%a(4)
!$omp end target
!$omp target exit data map(release: x)
print *, x%a
end
