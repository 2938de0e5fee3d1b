! With no map clause for x, the item two levels down must still be sent.
! Right output: 7
module m
  type :: base
    integer :: k = 7
  end type
  type, extends(base) :: child
    integer :: j = 8
  end type
  type :: box
    class(base), allocatable :: item
  end type
  type :: shelf
    type(box), allocatable :: boxes(:)
  end type
end module
use m
type(shelf) :: x
integer :: r
allocate(x%boxes(1))
allocate(child :: x%boxes(1)%item)
!$omp target map(from: r)
r = x%boxes(1)%item%k
!$omp end target
print *, r
end
