! The only kernel is in an external subroutine, and the program has no type info.
! Right output: 42
subroutine k(x, r)
  class(*), allocatable :: x
  integer :: r
  !$omp target map(to: x) map(from: r)
  r = 0
  select type (x)
  type is (integer); r = x
  end select
  !$omp end target
end subroutine
interface
  subroutine k(x, r)
    class(*), allocatable :: x
    integer :: r
  end subroutine
end interface
class(*), allocatable :: n
integer :: r
n = 42
call k(n, r)
print *, r
end
