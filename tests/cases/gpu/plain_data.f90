! Assignment, allocation and initialisation of data with no allocatable parts. Prints as on the host.
module plain
  implicit none
  type :: point
    real :: x = 1, y = 2
    integer(1) :: unset
  end type
  type :: segment
    integer(2) :: tag = 7
    type(point) :: ends(2)
    procedure(twice), pointer, nopass :: op => twice
    real, pointer :: weights(:) => null()
  end type
  type, extends(segment) :: path
    type(segment) :: rest(2, 2)
    character(3) :: name = 'abc'
  end type
contains
  integer function twice(n)
    integer, intent(in) :: n
    twice = 2 * n
  end function

  subroutine mix(sum, values)
    integer, intent(inout) :: sum
    integer, intent(in) :: values(:)
    integer :: i
    do i = 1, size(values)
      sum = modulo(sum * 31 + values(i), 1000003)
    end do
  end subroutine

  integer function of_numbers(n) result(sum)
    integer, intent(in) :: n
    integer, allocatable :: a(:), b(:, :, :), c(:)
    integer, pointer :: p(:), q(:)
    integer :: i, status
    sum = 0
    a = [(i, i=1, n)]
    a = [a, a(n:1:-1), (a(:i), i=1, n)] ! the constructor must grow
    a = a(2:)
    call mix(sum, [a, lbound(a)])
    allocate (b(0:2, 2, n), source=5)
    b(::2, :, 2:) = reshape(a, [2, 2, n - 1])
    b(:, :, n:1:-1) = b
    call mix(sum, [b])
    allocate (p(-1:n), source=a(:n + 2))
    q => p(::2)
    q = p(1:size(q))
    c = p
    call move_alloc(c, a)
    deallocate (p)
    deallocate (c, stat=status)
    call mix(sum, [a, lbound(a), status])
    a = a(:0)
    call mix(sum, shape(a))
  end function

  integer function of_characters(n) result(sum)
    integer, intent(in) :: n
    character(:), allocatable :: text, list(:)
    character(5, 4), allocatable :: wide(:)
    character(2, 4) :: short(2)
    sum = 0
    text = repeat('ab', n)
    text = text(2:)//'c'
    list = [text, text]
    list = text(:3)
    short = [4_'xy', 4_'z ']
    wide = short
    call mix(sum, [len(text), len(list), size(list), iachar(transfer(list, ['x'])), transfer(wide, [0])])
  end function

  integer function of_types(n) result(sum)
    integer, intent(in) :: n
    type(path) :: paths(n)
    type(point) :: points(n)
    integer :: i
    sum = 0
    points = paths(n)%rest(2, 2)%ends(2)
    points(2:)%x = 9
    points(n:1:-1) = points
    do i = 1, n
      call mix(sum, [int(points(i)%x), int(points(i)%y), int(paths(i)%tag), paths(i)%op(i), &
                     paths(i)%rest(1, 2)%op(3), int(paths(i)%rest(2, 1)%ends%y), iachar(paths(i)%name(2:2)), &
                     merge(1, 0, associated(paths(i)%rest(2, 2)%weights))])
    end do
  end function
end module

use plain
integer :: sums(3, 8), i
!$omp target teams distribute parallel do map(from: sums)
do i = 1, 8
  sums(:, i) = [of_numbers(i + 3), of_characters(i + 1), of_types(i)]
end do
print '(3i8)', sums
end
