! A pointer component is a view into an allocatable one.
! Right output: 10100
module m
  type :: field
    integer, allocatable :: a(:)
    integer, pointer :: interior(:) => null()
  contains
    procedure :: init
  end type
contains
  subroutine init(this)
    class(field), target :: this
    this%a = [(k, k = 1, 100)]
    this%interior => this%a(2:99)
  end subroutine
end module
use m
type(field), allocatable, target :: f
allocate(f)
call init(f)
!$omp target map(tofrom: f)
do k = 1, 100
  f%a(k) = 2 * f%a(k)
end do
!$omp end target
print *, sum(f%a)
end
