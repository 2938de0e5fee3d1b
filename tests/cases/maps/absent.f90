! An optional argument that is absent, and components that are unallocated or have no elements.
! Right output: 42 -1 42 -1 5 F T
module m
  type :: base
    integer :: id = 1
  end type
  type, extends(base) :: ext
    integer, allocatable :: a(:)
  end type
  type :: box
    class(base), allocatable :: item
    class(base), pointer :: other
    class(*), allocatable :: anything
    integer, allocatable :: none(:), some(:)
  end type
contains
  integer function look(one, many) result(r)
    class(base), optional :: one, many(:)
    logical :: is_there
    is_there = present(one)
    r = -1
    !$omp target map(to: one, many) map(r)
    if (is_there) then
      select type (one)
      type is (ext); r = one%a(1)
      end select
    end if
    !$omp end target
  end function
end module
use m
type(ext), allocatable :: x(:)
type(box) :: b
integer :: r(5)
logical :: has(2)
do i = 1, 3, 2
  x = [ext(a=[42])]
  r(i) = look(x(1), x)
  deallocate(x)
  r(i + 1) = look()
end do
allocate(b%none(0))
b%some = [5]
!$omp target map(b, r, has)
r(5) = b%some(1)
has(1) = allocated(b%item)
has(2) = allocated(b%none)
!$omp end target
print *, r, has
end
