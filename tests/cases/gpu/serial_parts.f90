! Statements before, between and after parallel constructs run once, and share their variables.
module rows
  implicit none
contains
  subroutine scale(row, n, factor)
    integer, intent(in) :: n, factor
    integer, intent(inout) :: row(n)
    integer :: scaled(n), i
    !$omp parallel do
    do i = 1, n
      scaled(i) = row(i) * factor
    end do
    row(1:n) = scaled(n:1:-1)
  end subroutine
end module

program main
  use rows
  implicit none
  integer, parameter :: n = 70
  integer :: a(n), b(n, 3), r(3), work(n), i, j, s, step

  a = 0
  !$omp target map(tofrom: a)
  a(1) = a(1) + 5
  !$omp parallel do
  do i = 2, n
    a(i) = a(1) + i
  end do
  !$omp end target
  print *, 'before', a(1), sum(a)

  !$omp target map(tofrom: a)
  s = 1
  !$omp parallel do reduction(+: s)
  do i = 1, n
    s = s + a(i)
  end do
  a(1) = a(1) + s
  !$omp end target
  print *, 'after', a(1)

  a = 1
  !$omp target map(tofrom: a)
  do step = 1, 3
    !$omp parallel do
    do i = 2, n
      a(i) = a(i) + step * a(1)
    end do
    a(1) = a(1) + a(n)
  end do
  !$omp end target
  print *, 'between', a(1), sum(a)

  b = reshape([(i, i = 1, 3 * n)], shape(b))
  r = 1
  !$omp target teams distribute private(s) map(tofrom: r)
  do j = 1, 3
    s = j
    !$omp parallel do reduction(+: s)
    do i = 1, n
      s = s + b(i, j)
    end do
    r(j) = r(j) + s
  end do
  print *, 'sums of a team', r

  !$omp target teams distribute private(s)
  do j = 1, 3
    s = 2 * j
    !$omp parallel do
    do i = 1, n
      b(i, j) = b(i, j) + s
    end do
  end do
  print *, 'a number of a team', sum(b, 1)

  !$omp target teams distribute private(work)
  do j = 1, 3
    !$omp parallel
    !$omp do
    do i = 1, n
      work(i) = b(i, j)
    end do
    !$omp do
    do i = 1, n
      b(i, j) = work(n + 1 - i)
    end do
    !$omp end parallel
  end do
  print *, 'an array of a team', b(1, :), b(n, :)

  r = 0
  !$omp target teams num_teams(1) map(tofrom: r)
  r(1) = r(1) + 1
  !$omp distribute parallel do
  do i = 1, n
    a(i) = i
  end do
  !$omp end target teams
  print *, 'in teams', r(1), sum(a)

  !$omp target teams distribute
  do j = 1, 3
    call scale(b(:, j), n, j)
  end do
  print *, 'called by a team', b(1, :), sum(b)

  !$omp target teams distribute parallel do
  do j = 1, 3
    call scale(b(:, j), n, 2)
  end do
  print *, 'called by a thread', b(1, :), sum(b)
end program
