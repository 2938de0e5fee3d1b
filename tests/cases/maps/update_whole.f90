! An update of an object takes its allocatable components along.
! Right output: 20
program main
  type :: field
    integer, allocatable :: u(:)
  end type
  type, extends(field) :: forced
  end type
  class(field), allocatable :: f
  allocate(forced :: f)
  f%u = [1, 2, 3]
  !$omp target enter data map(to: f)
  !$omp target
  f%u(2) = f%u(2) * 10
  !$omp end target
  !$omp target update from(f)
  print '(i0)', f%u(2)
end
