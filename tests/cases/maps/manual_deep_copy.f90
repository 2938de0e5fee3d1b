! The object's hold on x%a must not cost the program the copy that it asks for.
! Right output: 1 4 3
module m
  type :: base
    integer :: id = 1
  end type
  type, extends(base) :: ext
    integer :: v = 42
    integer, allocatable :: a(:)
  end type
contains
  subroutine put(s)
    class(base) :: s
    !$omp target enter data map(to: s)
  end subroutine
  subroutine drop(s)
    class(base) :: s
    !$omp target exit data map(release: s)
  end subroutine
  subroutine double(a)
    integer :: a(3)
    !$omp target enter data map(to: a)
    !$omp target
    a(2) = 2 * a(2)
    !$omp end target
    !$omp target exit data map(from: a)
  end subroutine
end module
use m
type(ext) :: x
x%a = [1, 2, 3]
call put(x)
call double(x%a)
call drop(x)
print *, x%a
end
