! Bits of an integer of kind 16, at every place.
integer(16) :: x, r(5, 0:127)
x = -huge(x) / 3 - 12345
!$omp target teams distribute parallel do map(to: x) map(from: r)
do i = 0, 127
  r(:, i) = [ibclr(x, i), ibset(x, i), shiftl(x, i), shiftr(x, i), shifta(x, i)]
end do
print '(5z33)', r
end
