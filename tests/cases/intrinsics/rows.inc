! A table's rows. EXACT takes any type and rank. NEAR takes reals or complex numbers, and the error
! that is allowed for kind 4 and for kind 8, in units of the last place.
#define EXACT(value) call keep_bytes(book, __LINE__, k, transfer(value, [0_1]))
#define ARRAY(value) EXACT(value); EXACT(shape(value))
#define NEAR(value, single, double) call keep_numbers(book, __LINE__, k, [cmplx(value, kind=8)], merge(single, double, k == 4))
