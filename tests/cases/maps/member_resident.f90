! A component is on the device before its holder is mapped.
! Right output: 2 2
module m
  type :: base
    integer :: id = 1
  end type
  type, extends(base) :: poly
    integer :: c(4) = 0
    integer, allocatable :: v(:)
  end type
contains
  subroutine bump(s)
    class(base) :: s
    !$omp target map(tofrom: s)
    s%id = s%id + 1
    !$omp end target
  end subroutine
  subroutine bump_implicit(s)
    class(base) :: s
    !$omp target
    s%id = s%id + 1
    !$omp end target
  end subroutine
end module
use m
type(poly) :: p, q
p%v = [1, 2, 3]
!$omp target data map(tofrom: p%v)
call bump_implicit(p)
!$omp end target data
print *, p%id; flush(6)
!$omp target data map(tofrom: q%c)
call bump(q)
!$omp end target data
print *, q%id
end
