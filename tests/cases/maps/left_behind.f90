! The exit no longer finds x%a. Its block must go all the same, since z has that address.
! Right output: 8
module m
  type :: base
    integer :: id = 1
  end type
  type, extends(base) :: ext
    integer :: v = 42
    integer, allocatable :: a(:)
  end type
contains
  subroutine put(s)
    class(base) :: s
    !$omp target enter data map(to: s)
  end subroutine
  subroutine drop(s)
    class(base) :: s
    !$omp target exit data map(release: s)
  end subroutine
end module
use m
type(ext) :: x
integer, allocatable :: z(:)
integer :: r
x%a = [1, 2, 3]
call put(x)
call move_alloc(x%a, z)
call drop(x)
z(2) = 8
!$omp target map(to: z) map(from: r)
r = z(2)
!$omp end target
print *, r
end
