! The character intrinsics.
#include "rows.inc"
subroutine table(book, one)
  use results
  implicit none
  type(journal), intent(inout) :: book
  integer, intent(in) :: one
  call characters_1()
  call characters_2()
  call characters_4()
  call of_default_kind()
contains
  subroutine of_default_kind()
    integer, parameter :: k = 1
    character(5) :: s(3)
    s = [character(5) :: 'ascii', 'ISO', 'asc']
    s(3)(4:4) = achar(104 + one)
    EXACT(lge(s, s(one))); EXACT(lgt(s, s(3))); EXACT(lle(s, s(3))); EXACT(llt(s, s(one)))
    EXACT(selected_char_kind(s(one)))
  end subroutine

  subroutine characters_1()
    integer, parameter :: k = 1
#include "characters.inc"
  end subroutine

  subroutine characters_2()
    integer, parameter :: k = 2
#include "characters.inc"
  end subroutine

  subroutine characters_4()
    integer, parameter :: k = 4
#include "characters.inc"
  end subroutine
end subroutine
