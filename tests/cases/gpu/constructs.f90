! Everyday OpenMP inside kernels.
program main
  implicit none
  integer, parameter :: n = 150
  integer :: a(n), b(n), c(10, 15), bins(4), i, j, s, t, last, threads
  real(8) :: x
  a = [(i, i = 1, n)]

  s = 1; x = -1
  !$omp target teams distribute parallel do collapse(2) reduction(+: s) reduction(max: x) map(from: c)
  do j = 1, 15
    do i = 1, 10
      c(i, j) = i * j
      s = s + i
      x = max(x, dble(i - j))
    end do
  end do
  print *, 'collapse', sum(c), s, x

  s = 1
  !$omp target teams distribute reduction(+: s)
  do i = 1, 20
    s = s + a(i)
  end do
  print *, 'teams', s

  s = 1
  !$omp target teams distribute reduction(+: s)
  do j = 1, 15
    !$omp parallel do reduction(+: s)
    do i = 1, 10
      s = s + c(i, j)
    end do
  end do
  print *, 'teams, then threads', s

  s = 1; threads = 5
  !$omp target parallel do reduction(+: s) num_threads(threads)
  do i = 1, n
    s = s + a(i)
  end do
  print *, 'five threads', s

  threads = 70
  !$omp target parallel do reduction(+: s) num_threads(threads)
  do i = 1, n
    s = s + a(i)
  end do
  print *, 'seventy threads', s

  !$omp target teams distribute parallel do if(parallel: threads < 0)
  do i = 1, n
    a(i) = a(i) + 1
  end do
  print *, 'if', sum(a)

  bins = 0; s = 0; x = 0
  !$omp target teams distribute parallel do private(t) map(tofrom: s, x) map(from: b)
  do i = 1, n
    !$omp atomic
    bins(mod(i, 4) + 1) = bins(mod(i, 4) + 1) + i
    !$omp atomic
    x = max(x, dble(i))
    !$omp atomic capture
    s = s + 1
    t = s
    !$omp end atomic
    b(i) = t
  end do
  print *, 'atomic', bins, x, s, sum(b)

  s = 0
  !$omp target parallel do map(tofrom: s)
  do i = 1, 40
    !$omp critical
    s = s + i
    !$omp end critical
  end do
  print *, 'critical', s

  s = 0
  !$omp target teams distribute parallel do map(tofrom: s) num_teams(3) thread_limit(32)
  do i = 1, n
    !$omp critical
    s = s + i
    !$omp end critical
  end do
  print *, 'critical in teams', s

  s = 0
  !$omp target teams distribute parallel do simd reduction(+: s)
  do i = 1, n
    s = s + a(i)
  end do
  print *, 'simd', s

  s = 0
  !$omp target teams loop reduction(+: s)
  do i = 1, n
    s = s + a(i)
  end do
  print *, 'loop', s

  !$omp target teams loop
  do j = 1, 15
    !$omp loop
    do i = 1, 10
      c(i, j) = c(i, j) + j
    end do
  end do
  print *, 'loop in loop', sum(c)

  last = 0
  !$omp target parallel do lastprivate(last)
  do i = 1, n
    last = 2 * a(i)
  end do
  print *, 'lastprivate', last

  s = 0
  !$omp target parallel do ordered map(tofrom: s)
  do i = 1, n
    !$omp ordered
    s = mod(3 * s + i, 1001)
    !$omp end ordered
  end do
  print *, 'ordered', s

  s = 0; t = 0
  !$omp target parallel map(tofrom: s, t) map(from: b)
  !$omp do schedule(dynamic, 3)
  do i = 1, n
    b(i) = 3 * a(i)
  end do
  !$omp do
  do i = 1, n
    a(i) = b(n + 1 - i)
  end do
  !$omp single
  s = s + a(1)
  !$omp end single
  !$omp master
  t = t + s
  !$omp end master
  !$omp end target parallel
  print *, 'one after another', s, t, sum(a)

  !$omp target teams distribute parallel do private(s)
  do j = 1, 15
    s = 0
    !$omp parallel do reduction(+: s)
    do i = 1, 10
      s = s + c(i, j)
    end do
    c(1, j) = s
  end do
  print *, 'nested', sum(c(1, :))

  !$omp target teams distribute parallel do nowait depend(out: b)
  do i = 1, n
    b(i) = i
  end do
  !$omp target teams distribute parallel do nowait depend(inout: b)
  do i = n, 1, -2
    b(i) = 2 * b(i)
  end do
  !$omp taskwait
  print *, 'nowait', sum(b)
end program
