! flang's mapper makes five entries for each element, and their 16-bit numbers wrap at 13,108.
! Right output: 1
module markers
  type :: marker
    integer :: cell(3), id
    real(8) :: x(3), w(2,2)
  end type
end module
program main
  use markers
  type(marker), allocatable :: a(:)
  character(12) :: word
  integer :: n
  n = 300000
  if (command_argument_count() > 0) then
    call get_command_argument(1, word); read (word, *) n
  end if
  allocate(a(n))
  a%id = 0
  !$omp target map(tofrom: a)
  a(n)%id = a(n)%id + 1
  !$omp end target
  print '(i0)', a(n)%id
end
