! DO CONCURRENT has no map clause to add, and each cell's object must still arrive.
! Right output: 2.0 4.0 6.0 8.0
! FLAGS: -fdo-concurrent-to-openmp=device
module m
  type :: law
    real :: k = 2
  contains
    procedure :: at
  end type
  type :: cell
    class(law), allocatable :: l
  end type
contains
  pure real function at(l, x)
    !$omp declare target
    class(law), intent(in) :: l
    real, intent(in) :: x
    at = l%k * x
  end function
end module
use m
type(cell), allocatable :: cells(:)
real :: r(4)
allocate(cells(4))
do i = 1, 4; allocate(cells(i)%l); end do
do concurrent (i = 1:4)
  r(i) = cells(i)%l%at(real(i))
end do
print '(4f4.1)', r
end
