! Each thread has its own deep copy of a FIRSTPRIVATE variable. Every change to one is undone, so
! that the program prints the same without OpenMP.
module tables
  implicit none
  type :: rule
  contains
    procedure :: factor => one
  end type
  type, extends(rule) :: tripling
    integer :: by(1)
  contains
    procedure :: factor => three
  end type
  type :: table
    integer, allocatable :: values(:), scratch(:)
    integer :: cursor = 1
  end type
  type :: holder
    class(rule), allocatable :: rule
  end type
contains
  integer function one(self)
    class(rule), intent(in) :: self
    one = 1
  end function

  integer function three(self)
    class(tripling), intent(in) :: self
    three = self%by(1)
  end function

  integer function look(t, i)
    type(table), intent(inout) :: t
    integer, intent(in) :: i
    t%cursor = mod(i, 4) + 1
    t%scratch(1) = i
    look = t%values(t%cursor) + t%scratch(1)
  end function

  subroutine objects
    type(table) :: t, several(2), spare
    type(holder) :: h
    class(rule), allocatable :: either
    integer :: r(40), i
    t = table([10, 20, 30, 40], [0])
    several = t
    allocate(h%rule, source=tripling([3]))
    !$omp target teams distribute parallel do firstprivate(t, several, h) private(spare) map(from: r)
    do i = 1, 40
      spare%values = [i, 1]
      r(i) = look(t, i) * h%rule%factor() + look(several(2), i + 1) + sum(spare%values)
    end do
    print *, 'objects', r(1:4), sum(r)

    allocate(tripling :: either)
    !$omp target parallel do private(either) map(from: r)
    do i = 1, 4
      r(i) = 0
      select type (either)
      type is (tripling)
        r(i) = i
      end select
    end do
    print *, 'dynamic type', r(1:4)

    !$omp target firstprivate(t) map(from: r)
    t%scratch = [1, 2, 3]
    r(1) = look(t, 2) + size(t%scratch)
    !$omp end target
    print *, 'allocated anew', r(1)

    !$omp target teams firstprivate(t) num_teams(2) map(from: r)
    !$omp distribute
    do i = 1, 4
      r(i) = look(t, i)
    end do
    !$omp end target teams
    print *, 'teams', r(1:4)
  end subroutine
end module

program main
  use tables
  call objects
end program
