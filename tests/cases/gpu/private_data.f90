! FIRSTPRIVATE and PRIVATE on a target construct, for each form of intrinsic data.
program main
  implicit none
  integer, parameter :: constant(3) = [1, 2, 3]
  integer :: wide(6) = [1, 2, 3, 4, 5, 6]
  call forms(3, constant, wide(1:6:2), 'text')
  call stale
contains
  subroutine forms(n, explicit, strided, label)
    integer :: n, explicit(n), strided(:)
    character(*) :: label
    integer :: fixed(0:2), r(40), work(8), i, offset, unlisted
    integer, allocatable :: grown(:), absent(:), single
    integer, pointer :: shared(:)
    character(12) :: word
    character(2) :: pair
    complex(8) :: z
    fixed = [1, 2, 3]; offset = 5; unlisted = 7; word = 'firstprivate'; pair = 'ab'; z = (1, 2)
    allocate(grown(-1:1), source=4)
    allocate(single, source=9)
    allocate(shared(40), source=0)
    !$omp target teams distribute parallel do map(from: r) private(work) &
    !$omp firstprivate(fixed, offset, grown, absent, single, explicit, strided, label, word, pair, z, shared)
    do i = 1, 40
      fixed(0) = i; grown(-1) = i; work(8) = i
      r(i) = fixed(0) + fixed(2) * offset + grown(-1) * grown(1) + single + explicit(n) + strided(3) + work(8) &
             + iachar(label(4:4)) + len(label) + iachar(word(12:12)) + iachar(pair(2:2)) + int(z%im) + unlisted
      if (allocated(absent)) r(i) = 0
      shared(i) = i
    end do
    print *, 'combined', r(1), sum(r), sum(shared)

    fixed = [1, 2, 3]
    !$omp target firstprivate(fixed, offset, label) private(work) map(from: r)
    offset = offset + 1
    !$omp parallel do
    do i = 1, 8
      work(i) = i * fixed(1) + offset
    end do
    fixed(2) = 100
    r(1) = sum(work) + fixed(2) + len(label)
    !$omp end target
    !$ if (offset /= 5 .or. fixed(2) /= 3) error stop 'the original has changed'
    print *, 'alone', r(1)

    !$omp target parallel do firstprivate(fixed) map(from: r) nowait
    do i = 1, 40
      r(i) = i * fixed(1)
    end do
    !$omp taskwait
    print *, 'nowait', sum(r)
  end subroutine

  subroutine stale
    integer :: a(3)
    a = 1
    !$omp target enter data map(to: a)
    a(2) = 20
    call second(a)
    !$omp target exit data map(delete: a)
  end subroutine

  subroutine second(a)
    integer :: a(3), r
    !$omp target firstprivate(a) map(from: r)
    r = a(2)
    !$omp end target
    print *, 'also on the device', r
  end subroutine
end program
