#!/usr/bin/env bats
# OpenMP in and around kernels that flang 22 refuses or gets wrong. The oracle is the same program
# without OpenMP. make test takes one device and level for each; make test-full takes them all.
load helpers

setup() {
    enter_test_folder
    needs flang clang ptxas nvdisasm device-runtime
    export FATWELD_LD=lld OMP_NUM_THREADS=4
}

CONCURRENT=-fdo-concurrent-to-openmp=device

# usage: agrees CASE DEVICE:LEVEL [FLAG...]
agrees() {
    local source=$CASES/gpu/$1.f90 ways=$2 way
    [[ -z ${FULL:-} ]] || ways='cpu:0 cpu:2 gpu:0 gpu:2'
    [[ -n $ways ]] || return 0
    flang -fuse-ld=lld "$source" -o host
    for way in $ways; do
        if [[ $way == cpu:* ]]; then
            fatweld-flang -fopenmp "$CPU" "-O${way#*:}" "${@:3}" "$source"
            same "$1 $way $(./a.out)" "$1 $way $(./host)"
        else
            fatweld-flang -fopenmp --offload-arch=sm_90 "-O${way#*:}" "${@:3}" "$source"
            same "$1 $way $(SIMULATOR_COUNTS=counts.json on_simulator ./a.out)" "$1 $way $(./host)"
        fi
    done
}

@test "FIRSTPRIVATE and PRIVATE on a target take every form of data" {
    agrees private_data cpu:0
    agrees firstprivate_array ''
}

@test "each thread gets a deep copy of an object, and frees it" {
    agrees private_copies cpu:0
    [[ ! -f counts.json ]] || same "$(jq -c '[.heap_allocations > 0, .heap_blocks]' counts.json)" '[true,0]'
    agrees firstprivate_object ''
    agrees private_object ''
}

@test "serial statements run once, and share their variables with the threads" {
    agrees serial_parts gpu:2
    agrees serial_part ''
}

# Left to itself, LLVM keeps one or two, and in some kernels not the one that is needed.
@test "a loop with fewer iterations than threads runs each once, and keeps the runtime's barriers" {
    agrees each_once gpu:2 -save-temps
    (($(grep -cE '^\s*bar(rier)?\.sync' a.out.sm_90.ptx) >= 4))
}

# At -O0 the serial code has descriptors that LLVM moves from a team's memory back to the stack.
@test "arrays are reduced among threads and among teams" {
    agrees array_reductions gpu:0
}

@test "optimised reductions link with debug information" {
    agrees array_reductions gpu:2 -g
}

@test "everyday constructs give the host's answers" {
    agrees constructs cpu:2
}

@test "DO CONCURRENT returns what it reduces and what one iteration sets" {
    agrees concurrent gpu:0 $CONCURRENT
    agrees concurrent_smallest '' $CONCURRENT
}

# Writes loop.f90, whose line 6 is the body. usage: write_loop DECLARATION BODY [LOCALITY]
write_loop() {
    cat >loop.f90 <<END
subroutine work(r, n, row)
type t; integer :: cells(4); end type
integer :: n, r(n)
$1
do concurrent (i = 1:n) ${3:-}
  $2
end do
contains
pure subroutine fill(values, first)
  integer, intent(out) :: values(:)
  integer, intent(in) :: first
  values = first
end
pure subroutine pick(values, at, found)
  integer, intent(in) :: values(:), at
  integer, intent(out) :: found
  found = values(at)
end
end
END
}

compile_loop() {
    fatweld-flang -fopenmp "$CPU" $CONCURRENT -c loop.f90
}

@test "DO CONCURRENT is refused where its threads would share scratch that cannot be copied" {
    local declaration body
    while IFS='|' read -r declaration body; do
        write_loop "$declaration" "$body"
        refuses 1 "loop.f90:6: the iterations of DO CONCURRENT use row as scratch" compile_loop
    done <<'END'
integer :: row(2000)|do k = 1, 2000; row(k) = i; end do; r(i) = sum(row)
integer, allocatable :: row(:)|do k = 1, n; row(k) = i; end do; r(i) = sum(row)
integer :: row(n)|if (r(i) == 2) then; row = i; r(i) = row(i); end if
integer :: row(n)|if (i == 1) then; r(i) = 0; else; row = i; r(i) = sum(row); end if
integer :: row(n)|call fill(row, i); r(i) = sum(row)
integer :: row(n)|m = 0; do k = 1, n; if (k > i) then; m = m + 1; row(m) = k; end if; end do; r(i) = row(1)
type(t) :: row|if (r(i) > 0) then; call fill(row%cells, i); r(i) = row%cells(2); end if
END
    write_loop 'integer :: row(2000)' 'row = i; r(i) = sum(row)' 'local(row)'
    compile_loop
}

write_tools() {
    cat >tools.f90 <<'END'
module tools
type, abstract :: base
contains
  procedure(filler), deferred :: put
  procedure(reader), deferred :: get
end type
abstract interface
  pure subroutine filler(self, values, first)
    import
    class(base), intent(in) :: self
    integer, intent(out) :: values(:)
    integer, intent(in) :: first
  end
  pure subroutine reader(self, values, found)
    import
    class(base), intent(in) :: self
    integer, intent(in) :: values(:)
    integer, intent(out) :: found
  end
end interface
interface
  pure subroutine external_fill(label, values, first)
    character(4), intent(in) :: label
    integer, intent(out) :: values(*)
    integer, intent(in) :: first
  end
  pure subroutine c_fill(first, values) bind(c, name='FillInC')
    integer, value :: first
    integer, intent(out) :: values(*)
  end
  pure module subroutine separate_fill(values)
    integer, intent(out) :: values(:)
  end
end interface
interface generic_fill
  module procedure load
end interface
private :: load
contains
pure subroutine load(first, values)
  integer, intent(in) :: first
  integer, intent(out) :: values(:)
  values = first
end
end

module readers
contains
pure subroutine load(found, values)
  integer, intent(out) :: found
  integer, intent(in) :: values(:)
  found = values(1)
end
end
END
    flang -fsyntax-only tools.f90
}

# usage: write_loop_with_tools BODY
write_loop_with_tools() {
    write_loop 'integer :: row(n); class(base), allocatable :: tool' "$1"
    sed -i '1s/$/; use tools; use readers/' loop.f90
}

@test "DO CONCURRENT's scratch is found by the interfaces of other files' subroutines" {
    local call
    write_tools
    for call in 'generic_fill(i, row)' 'generic_fill(values=row, first=i)' 'tool%put(row, i)' \
        'external_fill("some", row, i)' 'c_fill(i, row)' 'separate_fill(row)'; do
        write_loop_with_tools "call $call; r(i) = sum(row)"
        refuses 1 "loop.f90:6: the iterations of DO CONCURRENT use row as scratch" compile_loop
    done
    write_loop_with_tools 'call load(r(i), row); call tool%get(row, k); r(i) = r(i) + k + row(1)'
    compile_loop
}

@test "DO CONCURRENT may read a large array, set its boundary, and fill it in one iteration" {
    write_loop 'integer, allocatable :: row(:); integer :: best(n), table(n), edge(0:n)' \
        'row(i) = 1; row(0) = 1; call pick(table, i, r(i)); r(i) = r(i) + table(1)
         if (r(i) == 7) call fill(best, i)
         if (i == 1) then; edge(0) = 3; edge(1) = edge(0); end if'
    compile_loop
}

@test "DO CONCURRENT may write and read an element whose subscript it has worked out" {
    write_loop 'integer, allocatable :: row(:), other(:), owned(:)' \
        'k = r(i); row(k) = 1; row(k) = row(k) + i
         do j = 1, n; if (r(j) == i) m = j; end do; other(m) = 1; other(m) = other(m) + i
         do l = 1, n; if (r(l) == i) owned(l) = owned(l) + 1; end do'
    compile_loop
}

@test "a unit with IEEE modules, or kinds that only the host has, compiles for a GPU" {
    agrees ieee_module gpu:2
    agrees host_only_kind ''
}

@test "constants that are wider than a double keep every bit" {
    agrees wide_constants cpu:0
}
