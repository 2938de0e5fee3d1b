! A loop that needs OpenMP's runtime, and may stop, runs each of its few iterations once.
module m
  !$ use omp_lib
contains
  subroutine visit(count, limit)
    integer :: count, limit
    !$ if (omp_get_thread_num() > limit) error stop
    count = count + 1
  end subroutine
end module
use m
integer :: counts(4) = 0, limit = 2000
!$omp target teams distribute parallel do map(counts) map(to: limit)
do i = 1, 4
  call visit(counts(i), limit)
end do
print *, counts
end
