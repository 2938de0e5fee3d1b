program mixed
  use shapes
  implicit none
  interface
    subroutine count_up(step) bind(c)
      integer, value :: step
    end subroutine
  end interface
  call count_up(2)
  print '(a,i0)', 'verdict: ', classify_a_circle()
end program
