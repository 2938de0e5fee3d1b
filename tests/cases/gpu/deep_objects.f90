! Objects with allocatable parts, finalisers and defined assignment. Prints as on the host.
module deep
  implicit none
  type :: counted
    integer, pointer :: copies => null(), ends => null()
  contains
    procedure :: copy
    generic :: assignment(=) => copy
    final :: finish
  end type
  type :: node
    real, allocatable :: values(:)
    type(counted) :: tally
    type(node), allocatable :: next
  end type
  type, extends(node) :: named
    character(:), allocatable :: name
    class(*), allocatable :: anything
  end type
contains
  impure elemental subroutine copy(to, from)
    class(counted), intent(inout) :: to
    class(counted), intent(in) :: from
    to%copies => from%copies; to%ends => from%ends
    if (associated(to%copies)) to%copies = to%copies + 1
  end subroutine

  impure elemental subroutine finish(self)
    type(counted), intent(inout) :: self
    if (associated(self%ends)) self%ends = self%ends + 1
  end subroutine

  subroutine work(n, copies, ends, total)
    integer, intent(in) :: n
    integer, target :: copies, ends, total
    type(named) :: first
    class(node), allocatable :: any, row(:)
    type(node), allocatable :: earlier
    integer :: i
    first%tally%copies => copies; first%tally%ends => ends
    first%name = repeat('n', n); first%anything = n
    do i = 1, n
      first%values = [real :: i, n]
      earlier = first%node
      call move_alloc(earlier, first%next)
    end do
    any = first
    allocate (row(2), source=any)
    first%values = 0
    select type (last => row(2))
    type is (named)
      total = len(last%name) + int(sum(last%values) + sum(last%next%values))
      select type (number => last%anything)
      type is (integer)
        total = total + 100 * number
      end select
    end select
  end subroutine
end module

use deep
integer :: counts(3, 4), i
counts = 0
!$omp target teams distribute parallel do map(tofrom: counts)
do i = 1, 4
  call work(i, counts(1, i), counts(2, i), counts(3, i))
end do
print '(3i6)', counts
end
