! An extension adds a pointer component. Host data is spoilt after the map, to stand for a GPU.
! Right output: 1. 2. 3. 4.
module m
  type :: base
  contains
    procedure :: f
  end type
  type, extends(base) :: tab
    real, pointer :: p(:) => null()
  contains
    procedure :: f => g
  end type
contains
  real function f(s,i)
    !$omp declare target
    class(base) :: s
    f=0
  end function
  real function g(s,i)
    !$omp declare target
    class(tab) :: s
    g=s%p(i)
  end function
end module
use m
class(base), allocatable :: s; real, target :: d(4)=[1,2,3,4]; real :: r(4)
allocate(s, source=tab(d))
!$omp target enter data map(to:d)
!$omp target enter data map(to:s)
!$ d=-1
!$omp target teams distribute parallel do
do i=1,4; r(i)=s%f(i); end do
print *, r
end
