! Runs a table of intrinsics on the host and in a kernel, and prints each row whose results differ.
module results
  implicit none
  integer, parameter :: most_rows = 6000, most_bytes = 400000, most_numbers = 20000
  type :: row
    integer :: line, kind, first, last
    integer :: ulps ! -1 for a row of bytes
  end type
  type :: journal
    integer :: row_count = 0, byte_count = 0, number_count = 0
    type(row) :: rows(most_rows)
    integer(1) :: bytes(most_bytes)
    complex(8) :: numbers(most_numbers)
  end type
contains
  subroutine keep_bytes(book, line, kind, bytes)
    type(journal), intent(inout) :: book
    integer, value :: line, kind
    integer(1), intent(in) :: bytes(:)
    integer :: i
    book%row_count = book%row_count + 1
    book%rows(book%row_count) = row(line, kind, book%byte_count + 1, book%byte_count + size(bytes), -1)
    do i = 1, size(bytes)
      book%bytes(book%byte_count + i) = bytes(i)
    end do
    book%byte_count = book%byte_count + size(bytes)
  end subroutine

  subroutine keep_numbers(book, line, kind, numbers, ulps)
    type(journal), intent(inout) :: book
    integer, value :: line, kind, ulps
    complex(8), intent(in) :: numbers(:)
    integer :: i
    book%row_count = book%row_count + 1
    book%rows(book%row_count) = row(line, kind, book%number_count + 1, book%number_count + size(numbers), ulps)
    do i = 1, size(numbers)
      book%numbers(book%number_count + i) = numbers(i)
    end do
    book%number_count = book%number_count + size(numbers)
  end subroutine

  ! One more unit is allowed, since the host's library does not always round correctly either.
  elemental logical function is_near(got, wanted, kind, ulps)
    complex(8), intent(in) :: got, wanted
    integer, intent(in) :: kind, ulps
    real(8) :: ulp
    ulp = merge(real(spacing(real(abs(wanted))), 8), spacing(abs(wanted)), kind == 4)
    is_near = got == wanted .or. abs(got - wanted) <= (ulps + 1) * ulp
  end function
end module

program compare
  use results
  implicit none
  external :: table
  type(journal), save :: host, device
  type(row) :: h, d
  integer :: i, wrong, one
  logical :: is_right
  one = 1 + command_argument_count() ! the tables' operands depend on it, so nothing is folded
  call table(host, one)
  !$omp target map(tofrom: device) map(to: one)
  call table(device, one)
  !$omp end target
  wrong = 0
  do i = 1, host%row_count
    h = host%rows(i); d = device%rows(i)
    is_right = d%line == h%line .and. d%last - d%first == h%last - h%first
    if (is_right .and. h%ulps < 0) then
      is_right = all(device%bytes(d%first:d%last) == host%bytes(h%first:h%last))
    else if (is_right) then
      is_right = all(is_near(device%numbers(d%first:d%last), host%numbers(h%first:h%last), h%kind, h%ulps))
    end if
    if (.not. is_right) print '(a,i0,a,i0)', 'line ', h%line, ' differs for kind ', h%kind
    if (.not. is_right) wrong = wrong + 1
  end do
  print '(i0,a,i0,a)', host%row_count, ' rows, ', wrong, ' wrong'
end program
