! Constants that a double cannot hold. The FIRSTPRIVATE makes the launcher rewrite the host's code.
module wide
  integer, parameter :: k = selected_real_kind(18)
  real(k) :: table(4) = [0.1_k, -1e4000_k, 1e-4940_k, 0.0_k], same(2) = 0.3_k, one = 0.7_k
  complex(k) :: z = (0.1_k, 0.2_k), zs(2) = [(0.1_k, -0.2_k), (1.234567e25_k, 2)]
  character(20) :: text = '1.5e-01 : f80'
end
program p
  use wide
  integer :: n, m(2)
  m = 1
  !$omp target map(from: n) firstprivate(m)
  n = m(2)
  !$omp end target
  print *, table, same, one, z, zs, text
  print *, n * acos(-1.0_k), n * (0.6_k, 1.1_k), n * huge(one), n * tiny(one)
end
