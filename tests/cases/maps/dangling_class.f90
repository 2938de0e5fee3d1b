! h%s is undefined and never used, so its dead target's descriptors must not be trusted.
! Right output: 2
module m
  type :: base
    integer :: id = 1
  end type
  type, extends(base) :: poly
    integer, allocatable :: v(:)
  end type
  type :: holder
    integer, allocatable :: a(:)
    class(base), pointer :: s => null()
  end type
  type(holder) :: h
contains
  recursive subroutine setup
    type(poly), target :: p(200)
    h%s => p(1)
  end subroutine
  recursive subroutine other_work
    integer, volatile :: x(8000)
    x = 16843009
  end subroutine
end module
use m
integer :: r
h%a = [1, 2, 3]
call setup
call other_work
!$omp target map(to: h) map(from: r)
r = h%a(2)
!$omp end target
print *, r
end
