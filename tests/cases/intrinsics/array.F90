! The array intrinsics: reductions, locations, transformations and enquiries.
#include "rows.inc"
subroutine table(book, one)
  use results
  implicit none
  type(journal), intent(inout) :: book
  integer, intent(in) :: one
  call integers_1()
  call integers_2()
  call integers_4()
  call integers_8()
  call integers_16()
  call reals_4()
  call reals_8()
  call complexes_4()
  call complexes_8()
  call logicals_1()
  call logicals_2()
  call logicals_4()
  call logicals_8()
  call records()
contains
  subroutine integers_1()
    integer, parameter :: k = 1
#include "integer_arrays.inc"
  end subroutine

  subroutine integers_2()
    integer, parameter :: k = 2
#include "integer_arrays.inc"
  end subroutine

  subroutine integers_4()
    integer, parameter :: k = 4
#include "integer_arrays.inc"
  end subroutine

  subroutine integers_8()
    integer, parameter :: k = 8
#include "integer_arrays.inc"
  end subroutine

  subroutine integers_16()
    integer, parameter :: k = 16
#include "integer_arrays.inc"
  end subroutine

  subroutine reals_4()
    integer, parameter :: k = 4
#include "real_arrays.inc"
  end subroutine

  subroutine reals_8()
    integer, parameter :: k = 8
#include "real_arrays.inc"
  end subroutine

  subroutine complexes_4()
    integer, parameter :: k = 4
#include "complex_arrays.inc"
  end subroutine

  subroutine complexes_8()
    integer, parameter :: k = 8
#include "complex_arrays.inc"
  end subroutine

  subroutine logicals_1()
    integer, parameter :: k = 1
#include "logical_arrays.inc"
  end subroutine

  subroutine logicals_2()
    integer, parameter :: k = 2
#include "logical_arrays.inc"
  end subroutine

  subroutine logicals_4()
    integer, parameter :: k = 4
#include "logical_arrays.inc"
  end subroutine

  subroutine logicals_8()
    integer, parameter :: k = 8
#include "logical_arrays.inc"
  end subroutine

  subroutine records()
    integer, parameter :: k = 4
#include "record_arrays.inc"
  end subroutine
end subroutine
