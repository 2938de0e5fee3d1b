! A pointer component leads into a ring.
! Right output: 1
module m
  type :: node
    type(node), pointer :: next => null(), prev => null()
  end type
  type :: cell
    integer :: v = 1
  end type
  type :: mesh
    type(cell), allocatable :: cells(:)
    class(*), pointer :: user => null()
  end type
end module
use m
type(mesh) :: g
type(node), pointer :: x, y
integer :: r
allocate(g%cells(300), x, y)
x%next => y; y%prev => x; g%user => x
!$omp target map(to: g) map(from: r)
r = g%cells(300)%v
!$omp end target
print *, r
end
