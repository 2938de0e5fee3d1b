! One clause names an object, and a pointer at a part of its component.
! Right output: 5051
module m
  type :: base
    integer :: id = 1
  end type
  type, extends(base) :: grid
    integer, allocatable :: x(:)
  end type
  class(base), allocatable :: keep
end module
use m
type(grid), target :: g
integer, pointer :: p(:)
integer :: r
allocate(grid :: keep)
g%x = [(k, k = 1, 100)]
p => g%x(1:2)
!$omp target map(to: g, p) map(from: r)
r = p(1)
do k = 1, 100
  r = r + g%x(k)
end do
!$omp end target
print *, r
end
