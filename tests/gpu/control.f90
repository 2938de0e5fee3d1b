! A parallel kernel with no derived type. If it fails on a GPU, the fault is not in sharing types.
program control
  implicit none
  integer :: i, squares(1000)
  squares = 0
  !$omp target teams distribute parallel do map(squares)
  do i = 1, 1000
    squares(i) = i * i
  end do
  print '(a, i0)', 'sum: ', sum(squares)
end program
