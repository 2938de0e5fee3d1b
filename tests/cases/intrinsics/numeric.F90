! The numeric, mathematical and bit intrinsics.
#include "rows.inc"
subroutine table(book, one)
  use results
  implicit none
  type(journal), intent(inout) :: book
  integer, intent(in) :: one
  call reals_4()
  call reals_8()
  call integers_1()
  call integers_2()
  call integers_4()
  call integers_8()
  call integers_16()
contains
  subroutine reals_4()
    integer, parameter :: k = 4
#include "reals.inc"
  end subroutine

  subroutine reals_8()
    integer, parameter :: k = 8
#include "reals.inc"
  end subroutine

  subroutine integers_1()
    integer, parameter :: k = 1
#include "integers.inc"
  end subroutine

  subroutine integers_2()
    integer, parameter :: k = 2
#include "integers.inc"
  end subroutine

  subroutine integers_4()
    integer, parameter :: k = 4
#include "integers.inc"
  end subroutine

  subroutine integers_8()
    integer, parameter :: k = 8
#include "integers.inc"
  end subroutine

  subroutine integers_16()
    integer, parameter :: k = 16
#include "integers.inc"
  end subroutine
end subroutine
