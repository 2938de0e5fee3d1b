! A section of an array that is not polymorphic, though its descriptor could be.
! Right output: 9
module m
  type :: base
    integer :: id = 1
  end type
  type, extends(base) :: circle
    integer :: r = 2
  end type
contains
  subroutine k(s, i, j)
    type(circle) :: s(:)
    !$omp target map(tofrom: s(i:j))
    s(j)%id = 9
    !$omp end target
  end subroutine
end module
use m
type(circle) :: c(8)
call k(c, 2, 3)
print *, c(3)%id
end
