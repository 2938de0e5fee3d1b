! Two components change places while they are mapped.
! Right output: 11 1
module m
  type :: base
    integer :: id = 1
  end type
  type, extends(base) :: field
    integer, allocatable :: old(:), new(:)
  end type
end module
use m
class(field), allocatable :: x
integer, allocatable :: t(:)
allocate(x)
x%old = [1]; x%new = [2]
!$omp target enter data map(to: x)
!$omp target
x%new(1) = x%old(1) + 10
!$omp end target
call move_alloc(x%old, t); call move_alloc(x%new, x%old); call move_alloc(t, x%new)
!$omp target exit data map(from: x)
print *, x%old, x%new
end
