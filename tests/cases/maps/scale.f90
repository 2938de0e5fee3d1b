! usage: scale holders|flat|base|history COUNT LAUNCHES
! Prints the processor time of an entry, of each launch and of the exit, with COUNT objects.
module m
 implicit none
 type :: shape
  integer :: id=1
 end type
 type, extends(shape) :: circle
  integer :: r=2
 end type
 type :: holder
  class(shape), allocatable :: s
 end type
 type, extends(shape) :: model
  type(holder), allocatable :: h(:)
  real, allocatable :: history(:)
 end type
contains
 subroutine step(this)
  class(shape) :: this
  !$omp target
  this%id=this%id+1
  !$omp end target
 end subroutine
end module
program p
 use m
 type(holder), allocatable :: h(:)
 type(circle), allocatable :: f(:)
 class(shape), allocatable :: mo
 character(20) :: mode, w
 integer :: n, l, i, k, r
 real :: t0, t1, t2, t3
 call get_command_argument(1,mode); call get_command_argument(2,w); read(w,*) n
 call get_command_argument(3,w); read(w,*) l
 r=0
 select case(mode)
 case('holders')
  allocate(h(n))
  do i=1,n; allocate(circle :: h(i)%s); end do
  call cpu_time(t0)
  !$omp target enter data map(to: h)
  call cpu_time(t1)
  do k=1,l
   !$omp target map(tofrom: r)
   r=r+h(n)%s%id
   !$omp end target
  end do
  call cpu_time(t2)
  !$omp target exit data map(delete: h)
 case('flat')
  allocate(f(n))
  call cpu_time(t0)
  !$omp target enter data map(to: f)
  call cpu_time(t1)
  do k=1,l
   !$omp target map(tofrom: r)
   r=r+f(n)%id
   !$omp end target
  end do
  call cpu_time(t2)
  !$omp target exit data map(delete: f)
 case default ! base: resident; history: not resident
  allocate(model :: mo)
  select type(mo)
  type is (model)
   if (mode=='base') then
    allocate(mo%h(n))
    do i=1,n; allocate(circle :: mo%h(i)%s); end do
   else
    allocate(mo%history(n)); mo%history=0
   end if
  end select
  call cpu_time(t0)
  !$omp target enter data map(to: mo) if(mode=='base')
  call cpu_time(t1)
  do k=1,l; call step(mo); end do
  call cpu_time(t2)
  !$omp target exit data map(from: mo) if(mode=='base')
  r=mo%id-1
 end select
 call cpu_time(t3)
 print '(a,i8,i7,a,i7,3(a,f12.6))', trim(mode), n, l, ' r=', r, ' enter_s', t1-t0, ' ms/launch', (t2-t1)*1e3/max(l,1), ' exit_s', t3-t2
end program
