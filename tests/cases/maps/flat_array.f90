! Launches on a resident array of plain records must cost nothing for each element.
! Right output: 20
program main
  implicit none
  type :: point
    real(8) :: x(3), v(3)
    integer :: id, hits
  end type
  type(point), allocatable :: cloud(:)
  integer :: step
  allocate(cloud(20000))
  cloud%hits = 0
  !$omp target enter data map(to: cloud)
  do step = 1, 20
    !$omp target
    cloud(1)%hits = cloud(1)%hits + 1
    !$omp end target
  end do
  !$omp target exit data map(from: cloud)
  print '(i0)', cloud(1)%hits
end program
