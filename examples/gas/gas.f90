! A diatomic gas whose energy comes from a table, which is filled when the gas is chosen.
module gas
  use roots, only: find_root
  implicit none
  private
  public :: choose_gas, temperature

  real(8), parameter :: gas_constant = 8.314462618d0, spacing = 10
  real(8), allocatable :: energies(:) ! in J/mol, at every 10 K
contains
  subroutine choose_gas(vibration_temperature, hottest)
    real(8), intent(in) :: vibration_temperature, hottest
    integer :: i

    energies = [(energy(i * spacing), i = 1, ceiling(hottest / spacing))]
  contains
    real(8) function energy(t)
      real(8), intent(in) :: t
      energy = gas_constant * (2.5d0 * t + vibration_temperature / (exp(vibration_temperature / t) - 1))
    end function
  end subroutine

  real(8) function energy_at(t)
    real(8), intent(in) :: t
    integer :: i

    i = int(t / spacing)
    energy_at = energies(i) + (energies(i + 1) - energies(i)) * (t / spacing - i)
  end function

  real(8) function temperature(energy)
    real(8), intent(in) :: energy
    temperature = find_root(energy_at, energy, spacing, spacing * size(energies))
  end function
end module
