! A type with bindings is shared when the device only asks for its type.
! The SELECT CASE becomes a jump through a table, which is no type-bound call either.
module figures
  implicit none
  type :: figure
    integer :: id = 3
  contains
    procedure :: area
    procedure :: describe
  end type
  type, extends(figure) :: circle
  end type
contains
  integer function area(f)
    !$omp declare target
    class(figure), intent(in) :: f
    area = f%id
  end function

  subroutine describe(f)
    class(figure), intent(in) :: f
    print *, f%area()
  end subroutine

  subroutine scramble(n)
    !$omp declare target
    integer, intent(inout) :: n
    select case (n)
    case (1); n = n * 7
    case (2); n = n / 3
    case (3); n = n + 11
    case (4); n = ieor(n, 5)
    case (5); n = ishft(n, 2)
    case (6); n = -n
    end select
  end subroutine
end module

program bindings_only
  use figures
  implicit none
  class(figure), allocatable :: f
  logical :: seen
  integer :: n

  allocate(circle :: f)
  n = command_argument_count() + 3
  !$omp target map(to: f) map(from: seen) map(tofrom: n)
  call scramble(n)
  select type (f)
  type is (circle)
    seen = n == 14
  class default
    seen = .false.
  end select
  !$omp end target
  print '(a,l1)', 'device sees a circle: ', seen
end program
