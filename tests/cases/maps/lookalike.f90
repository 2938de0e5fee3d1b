! Plain integers hold the image of a descriptor, as uninitialised ones may.
! Right output: 1
module m
  type :: base
    integer :: id = 1
  end type
  type, extends(base) :: cell
  end type
  type :: scratch
    real, allocatable :: v(:)
  end type
  type :: mesh
    class(base), allocatable :: cells(:)
    integer(8) :: work(6)
  end type
end module
use m
type(mesh) :: g
type(scratch) :: old
integer :: r
allocate(cell :: g%cells(300))
allocate(old%v(10000000))
g%work = transfer(old, g%work)
deallocate(old%v)
!$omp target map(to: g) map(from: r)
r = g%cells(1)%id
!$omp end target
print *, r
end
