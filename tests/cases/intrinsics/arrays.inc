logical :: mask(3, 4)
integer :: values(3, 4)
values = reshape([2, -1, 3, 0, 2, 1, -2, 3, 3, 1, -2, 2] * one, [3, 4])
mask = values /= 3 .and. values /= 0
