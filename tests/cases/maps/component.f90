! A clause names a polymorphic component, which has an allocatable one of its own.
! Right output: 3.
module shapes
  implicit none
  type, abstract :: shape
    integer :: id = 0
  contains
    procedure(area_i), deferred :: area
  end type
  abstract interface
    pure real function area_i(s)
      import; class(shape), intent(in) :: s
    end function
  end interface
  type, extends(shape) :: sq
    real :: a = 1
  contains
    procedure :: area => sq_area
  end type
  type, extends(shape) :: poly
    real, allocatable :: w(:)
  contains
    procedure :: area => poly_area
  end type
  type :: box
    class(shape), allocatable :: s
  end type
contains
  pure real function sq_area(s)
    !$omp declare target
    class(sq), intent(in) :: s
    sq_area = s%a**2
  end function
  pure real function poly_area(s)
    !$omp declare target
    class(poly), intent(in) :: s
    integer :: i
    poly_area = 0
    do i = 1, size(s%w); poly_area = poly_area + s%w(i); end do
  end function
  subroutine fill(b, n)
    type(box), allocatable, intent(out) :: b(:)
    integer, intent(in) :: n
    integer :: i
    allocate(b(n))
    do i = 1, n
      if (mod(i,2)==1) then; allocate(b(i)%s, source=sq(i, real(i)))
      else; allocate(b(i)%s, source=poly(i, [real(i), 10., 100.])); end if
    end do
  end subroutine
end module
! Host data is spoilt after the map, to stand for a GPU.
use shapes
type(box) :: b; real :: r
allocate(b%s, source=poly(1,[1.,2.]))
!$omp target enter data map(to:b%s)
!$ select type (p=>b%s); type is (poly); p%w=-1; end select
!$omp target map(to:b%s) map(from:r)
r=b%s%area()
!$omp end target
print *, r
end
