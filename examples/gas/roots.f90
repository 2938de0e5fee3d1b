module roots
  implicit none
  private
  public :: find_root

  real(8), public :: tolerance = 1d-3

  abstract interface
    real(8) function curve(x)
      real(8), intent(in) :: x
    end function
  end interface
contains
  ! Solves f(x) = wanted by bisection. The curve must rise between the bounds.
  real(8) function find_root(f, wanted, lower, upper) result(middle)
    procedure(curve) :: f
    real(8), intent(in) :: wanted, lower, upper
    real(8) :: low, high

    low = lower
    high = upper
    do
      middle = (low + high) / 2
      if (high - low < tolerance) exit
      if (f(middle) < wanted) then
        low = middle
      else
        high = middle
      end if
    end do
  end function
end module
