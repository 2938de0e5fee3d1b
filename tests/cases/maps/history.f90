! A section with variable bounds means the same whatever ran before it.
! Right output: 42 42 42
module m
  type :: base
    integer :: id = 1
  end type
  type, extends(base) :: item
    integer :: v = 42
  end type
contains
  integer function second(a, i, j) result(r)
    class(base) :: a(:)
    integer :: i, j
    r = -1
    !$omp target map(to: a(i:j)) map(from: r)
    select type (a)
    type is (item)
      r = a(j)%v
    end select
    !$omp end target
  end function
end module
program p
  use m
  class(base), allocatable :: a(:)
  allocate(item :: a(8))
  print *, second(a, 1, 2)
  print *, second(a, 1, 3)
  print *, second(a, 1, 2)
end
