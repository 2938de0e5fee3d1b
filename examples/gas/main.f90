program temperatures
  use gas
  use roots, only: tolerance
  implicit none
  integer, parameter :: n = 1000
  real(8) :: energies(n), t(n)
  integer :: i

  energies = [(100d0 * i + 1000, i = 1, n)]
  tolerance = 1d-6
  call show('nitrogen', 3393d0)
  call show('oxygen', 2273d0)
contains
  subroutine show(name, vibration_temperature)
    character(*), intent(in) :: name
    real(8), intent(in) :: vibration_temperature

    call choose_gas(vibration_temperature, hottest=5000d0)
    !$omp target teams distribute parallel do
    do i = 1, n
      t(i) = temperature(energies(i))
    end do
    print '(a10, 3f10.3)', name, t(1), t(n / 2), t(n)
  end subroutine
end program
