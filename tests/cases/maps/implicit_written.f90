! An implicit map of a fixed variable, which flang cuts down to the component that the region names.
! Right output: 7 2
module m
  type :: base
    integer :: n = 1
  end type
  type :: box
    integer :: calls = 2
    class(base), allocatable :: item
  end type
contains
  subroutine bump(item)
    !$omp declare target
    class(base) :: item
    item%n = item%n + 6
  end subroutine
  subroutine work()
    type(box) :: x
    allocate(x%item)
    !$omp target
    call bump(x%item)
    !$omp end target
    print *, x%item%n, x%calls
  end subroutine
end module
use m
call work()
end
