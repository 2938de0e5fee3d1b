! The runtime assigns a component through its type-bound assignment. It also copies a constant
! of characters, and keeps the values of a FORALL.
module m
  type :: counter
    integer :: n = 0
  contains
    procedure :: set
    generic :: assignment(=) => set
  end type
  type :: holder
    type(counter) :: first
    integer, allocatable :: more(:)
  end type
contains
  subroutine set(left, right)
    class(counter), intent(inout) :: left
    class(counter), intent(in) :: right
    left%n = left%n + 2 * right%n
  end subroutine
  subroutine work(r)
    integer :: r(3)
    type(holder) :: a, b
    character(:), allocatable :: words(:)
    b%first%n = 4
    b%more = [1, 2]
    a = b
    a = b
    words = [character(4) :: 'a', 'bc', 'def', 'ghij', 'k']
    forall (i = 1:4) words(1)(i:i) = words(4)(5 - i:5 - i)
    r = [a%first%n, size(a%more), ichar(words(1)(1:1))]
  end subroutine
end module
use m
integer :: r(3)
!$omp target map(from: r)
call work(r)
!$omp end target
print *, r
end
