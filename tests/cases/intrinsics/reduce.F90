! REDUCE, whose operation the runtime calls back.
#include "rows.inc"
module operations
  implicit none
  type :: pair
    integer :: left, right
  end type
contains
  pure integer function on_integers(a, b)
    integer, intent(in) :: a, b
    on_integers = 2 * a + b
  end function
  pure real(8) function on_values(a, b)
    real(8), value :: a, b
    on_values = a / 2 + b
  end function
  pure logical function on_logicals(a, b)
    logical, intent(in) :: a, b
    on_logicals = a .neqv. b
  end function
  pure character(2) function on_characters(a, b)
    character(2), intent(in) :: a, b
    on_characters = a(2:)//b
  end function
  pure type(pair) function on_pairs(a, b)
    type(pair), intent(in) :: a, b
    on_pairs = pair(a%right, a%left + b%right)
  end function
end module

subroutine table(book, one)
  use results
  use operations
  implicit none
  type(journal), intent(inout) :: book
  integer, intent(in) :: one
  integer, parameter :: k = 4
  integer :: i
#include "arrays.inc"
  EXACT(reduce(values, on_integers)); ARRAY(reduce(values, on_integers, 2, mask, 7))
  EXACT(reduce(dble(values), on_values)); ARRAY(reduce(dble(values), on_values, one))
  ARRAY(reduce(mask, on_logicals, one))
  EXACT(reduce(achar(70 + values)//'x', on_characters))
  EXACT(reduce([(pair(i, one), i=1, 4)], on_pairs))
end subroutine
