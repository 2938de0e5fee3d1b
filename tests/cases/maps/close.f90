! With CLOSE, flang lists a variable's descriptor as it does a component's.
! Right output: 47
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
class(base), allocatable :: s
integer :: r
allocate(s, source=ext(a=[5]))
!$omp target map(close, to: s) map(from: r)
r = -1
select type (s)
type is (ext); r = s%a(1) + s%v
end select
!$omp end target
print *, r
end
