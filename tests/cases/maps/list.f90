! flang crashes while it makes the mapper of a type that refers to itself.
! Right output: 3.
module m
  type :: node
    real :: v
    type(node), pointer :: next => null()
  end type
end module
use m
type(node), pointer :: h, p
real :: t
allocate(h); h%v=1; allocate(h%next); h%next%v=2; t=0
!$omp target map(to:h) map(tofrom:t)
t = h%v + h%next%v
!$omp end target
print *, t
end
