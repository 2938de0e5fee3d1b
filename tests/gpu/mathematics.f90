! Whether the device's mathematical functions come within a few units in the last place of the host's.
module functions
contains
  pure function all_of(x) result(y)
    real(8), intent(in) :: x
    real(8) :: y(6)
    y = [exp(x), log(x + 2), sin(x), tanh(x), x**1.7d0, abs(cmplx(x, 2, 8))]
  end function
end module

use functions
real(8) :: on_device(6, 256), on_host(6, 256)
!$omp target teams distribute parallel do map(from: on_device)
do i = 1, 256
  on_device(:, i) = all_of(i / 100d0)
end do
do i = 1, 256
  on_host(:, i) = all_of(i / 100d0)
end do
print *, all(abs(on_device - on_host) <= 8 * spacing(on_host), dim=2)
end
