type :: pair
  integer(k) :: left, right
end type
type(pair), target :: a(3, 4), v(4)
type(pair), pointer :: p(:, :)
type(pair), allocatable :: b(:, :), c(:, :)
#include "arrays.inc"
a%left = values; a%right = 5 - values; v = a(3, :)
#include "any_type.inc"
p(-1:, 2:) => a(::2 * one, :)
allocate (b, source=p)
call move_alloc(b, c)
EXACT(lbound(p)); EXACT(ubound(c, one, 8)); EXACT(shape(p, 2)); EXACT(size(p, 2 * one)); EXACT(rank(p))
EXACT(is_contiguous(p)); EXACT(associated(p, a)); EXACT(allocated(b)); EXACT(storage_size(c)); ARRAY(c)
