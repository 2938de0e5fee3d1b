#!/usr/bin/env bats
# Output, STOP, the stack and the heap in kernels, and what a device cannot run. Each program in
# fixtures/console is built for the host alone, which is the oracle, and for both devices.
# shellcheck disable=SC2154,SC2030,SC2031 # bats sets status and output, and runs each test in a subshell
load helpers

setup_file() {
    needs device-runtime ptxas nvdisasm cuobjdump
    cd "$BATS_FILE_TMPDIR" || return
    export BUILT=$PWD
    cp "$FIXTURES"/console/* .
    clang -c from_c.c
    local name
    for name in forms order endings memory cannot_run; do
        flang $name.f90 from_c.o -o $name.host
        fatweld-flang -O2 -fopenmp --offload-arch=sm_90 $name.f90 from_c.o -o $name.gpu 2>$name.gpu.messages
        fatweld-flang -O2 -fopenmp "$CPU" $name.f90 from_c.o -o $name.cpu 2>$name.cpu.messages
    done
}

# usage: on host|gpu|cpu PROGRAM ARG...
on() {
    local command=(timeout 120 "$BUILT/$2.$1" "${@:3}")
    if [[ $1 == gpu ]]; then on_simulator "${command[@]}"; else OMP_NUM_THREADS=3 "${command[@]}"; fi
}

# The status, standard output and standard error. Each side has its own floating-point flags.
outcome() {
    local status=0
    ulimit -c 0
    ("$@" >out 2>errors; exit) 2>/dev/null || status=$?
    echo "$status|$(<out)|$(sed '/^IEEE arith\|^timeout:\|Aborted/d' errors)"
}

# usage: agrees DEVICES PROGRAM ARG...
agrees() {
    local device wanted
    wanted=$(outcome on host "${@:2}")
    for device in $1; do
        same "$(outcome on "$device" "${@:2}")" "$wanted"
    done
}

# usage: fails_with MESSAGE COMMAND...
fails_with() {
    local got
    got=$(outcome "${@:2}")
    contains "$got" "fatal Fortran runtime error($BUILT/$1"
    same "${got%%|*}" 134
}

count() {
    jq ".$1" counts.json
}

@test "every form of output is the host's, on units, in files and in character variables" {
    on host forms >wanted 2>wanted_errors
    contains "$(<wanted)" '1 1. -1. Leith T 2 2. -2. Leith F'
    contains "$(<wanted)" '1002 Excessive output'
    mkdir files && mv unformatted.dat direct.txt files
    for device in gpu cpu; do
        on $device forms >got 2>errors
        diff wanted got
        diff wanted_errors errors
        cmp files/unformatted.dat unformatted.dat
        cmp files/direct.txt direct.txt
        rm unformatted.dat direct.txt
        same "$(<"$BUILT/forms.$device.messages")" ""
    done
}

@test "no line is lost or torn when many threads, or one large array, fill the ring" {
    on host order flood >wanted
    same "$(wc -l <wanted)" 36302
    for device in gpu cpu; do
        on $device order flood >got
        diff <(sed -n 2,6001p wanted | sort) <(sed -n 2,6001p got | sort)
        diff <(sed 2,6001d wanted) <(sed 2,6001d got)
    done
}

@test "output keeps its order among host threads, with nowait, and on two GPUs" {
    on host order threads >wanted
    for device in gpu cpu; do
        on $device order threads | sort -s -k1,1 | diff wanted -
    done
    agrees "gpu cpu" order nowait
    SIMULATOR_DEVICES=2 agrees gpu order devices
}

@test "a kernel that writes to a unit from within a statement on that unit is an error, not a hang" {
    for device in host gpu cpu; do
        fails_with 'order.f90:39): Recursive I/O attempted on unit 6' on $device order within
    done
}

@test "the child of a fork can exit, though it has no thread that serves kernels" {
    same "$(on gpu order fork)" '1 device 1'
}

@test "STOP, ERROR STOP and EXIT give the host's message and status, after all earlier output" {
    same "$(outcome on host endings 6)" $'1| host\n kernel|Fortran ERROR STOP: at 100%s '
    for how in 0 1 2 3 4 5 6 7 8; do
        agrees "gpu cpu" endings $how
    done
}

@test "a runtime error gives the host's message and line, after all earlier output" {
    contains "$(outcome on host endings 13)" 'endings.f90:25): REPEAT has negative NCOPIES=-10'
    for how in 9 10 11 12 13; do
        agrees "gpu cpu" endings $how
    done
}

@test "a thread may stop while others wait at a barrier, and all threads may stop at once" {
    agrees "gpu cpu" endings 20
    agrees "gpu cpu" endings 21
}

@test "automatic variables of any size are right, and only large ones use the heap" {
    export SIMULATOR_COUNTS=$PWD/counts.json
    agrees "cpu gpu" memory automatic 60
    same "$(count heap_allocations)" 0
    for size in 150 900; do
        agrees "cpu gpu" memory automatic $size
        (($(count heap_allocations) >= 64))
        same "$(count heap_blocks)" 0
    done
    agrees "cpu gpu" memory fixed 100000
}

@test "the heap is larger than CUDA's own, and threads take turns where it is too small for all" {
    agrees gpu memory allocate 2000
    LIBOMPTARGET_HEAP_SIZE=100000 agrees gpu memory sparse 2000
}

@test "a failed allocation is a Fortran error with its line, and the user's heap size stands" {
    LIBOMPTARGET_HEAP_SIZE=100000 fails_with \
        "memory.f90:37): the GPU's heap has no room for 320000 bytes; set LIBOMPTARGET_HEAP_SIZE" \
        on gpu memory allocate 200
    fails_with "memory.f90:28): the GPU's heap has no room for" on gpu memory sparse 2000000000
    fails_with "memory.f90:37): the heap has no room for 8000000000000000000 bytes" \
        on cpu memory allocate 1000000000
}

@test "recursion has 32 KiB, stops clearly past that, and the user's stack size stands" {
    export SIMULATOR_COUNTS=$PWD/counts.json
    agrees "cpu gpu" memory recursion 400
    (($(count deepest_stack) > 16384))
    fails_with 'memory.f90:52): recursion in memory::down has filled a stack of 3' on gpu memory recursion 2000
    LIBOMPTARGET_STACK_SIZE=200000 agrees gpu memory recursion 2000
    for size in 1024 1040 2000 4096; do
        LIBOMPTARGET_STACK_SIZE=$size fails_with 'memory.f90:52)' on gpu memory recursion 400
        contains "$(<errors)" "a stack of $size bytes; set LIBOMPTARGET_STACK_SIZE"
    done
    ulimit -s 2048
    fails_with 'memory.f90:52): recursion in memory::down has filled a stack of' on cpu memory recursion 100000000
}

@test "the link names what cannot run, with its line and the calls that lead there" {
    local way='; it is called from library::outer (cannot_run.f90:27), from the main program (cannot_run.f90:68), in the target region at line 67; the run stops if it gets there'
    local missing="fatweld: warning: $BUILT/cannot_run.f90:41: library::inner calls from_c, which has no device code$way"
    same "$(<"$BUILT/cannot_run.cpu.messages")" "$missing"
    same "$(sort "$BUILT/cannot_run.gpu.messages")" "$missing
fatweld: warning: $BUILT/cannot_run.f90:43: library::inner uses a real of kind 10, which a GPU lacks$way
fatweld: warning: $BUILT/cannot_run.f90:54: library::inner uses CPU_TIME, which cannot run on a GPU$way"
}

@test "what cannot run stops the run only if it is reached, and says where" {
    agrees "gpu cpu" cannot_run 0
    fails_with 'cannot_run.f90:41): library::inner calls from_c, which has no device code' on cpu cannot_run 1
    local how=0 message
    for message in '41): library::inner calls from_c, which has no device code' \
        '43): library::inner uses a real of kind 10' '46): READ cannot run on a GPU' '48): OPEN cannot run on a GPU' \
        '50): library::inner uses output of a namelist' '52): defined output of a derived type cannot run on a GPU' \
        '54): library::inner uses CPU_TIME'; do
        fails_with "cannot_run.f90:$message" on gpu cannot_run $((++how))
    done
}

@test "the CPU device runs all I/O and all kinds, through the host's runtime" {
    for how in 2 3 4 5 6 7; do
        agrees cpu cannot_run $how
    done
}

@test "a kernel that uses none of this has no call, and its program no thread, ring or limit" {
    cat >plain.f90 <<'END'
real :: x(99)
!$omp target teams distribute parallel do map(from: x)
do i = 1, 99
  x(i) = i
end do
print '(i0)', int(sum(x))
end
END
    fatweld-flang -O2 -fopenmp --offload-arch=sm_90 -c plain.f90
    fatweld-flang -fopenmp --offload-arch=sm_90 -save-temps plain.o -o plain
    lacks "$(nvdisasm plain.sm_90.cubin)" CALL.
    same "$(SIMULATOR_COUNTS=counts.json on_simulator ./plain)" 4950
    same "$(count 'driver_calls_by_kind | [.cuCtxSetLimit, .cuMemAllocHost_v2] | add')" null
}

# usage: case_gives STATUS OUTPUT FILE FLAG...
# make test takes one level on the GPU, and make test-full both, on both devices.
case_gives() {
    local level target
    for level in -O2 ${FULL:+-O0}; do
        for target in --offload-arch=sm_90 ${FULL:+"$CPU"}; do
            silently fatweld-flang "$level" -fopenmp "$target" "$CASES/gpu/$3" "${@:4}"
            if [[ $target == "$CPU" ]]; then run ./a.out; else run on_simulator ./a.out; fi
            same "$status: $(sed '/^IEEE arith/d' <<<"$output" | xargs)" "$1: $2"
        done
    done
}

@test "cases of PRINT and STOP" {
    case_gives 3 'Fortran ERROR STOP: code 3' stop_before_parallel.f90
    [[ -n ${FULL:-} ]] || return 0
    case_gives 0 'k is 7' print.f90
    case_gives 0 '6 4 3' stop_in_helper.f90
    case_gives 0 '4 10 3 5' error_stop.f90
    case_gives 1 'host first cells 3 -2 1.5 T (1.,2.) x = 0.50 1.50 2.50 9 Fortran ERROR STOP: negative cell' print_and_stop.f90
}

@test "cases of the stack" {
    case_gives 0 '600 600 600 600' private_automatic.f90
    [[ -n ${FULL:-} ]] || return 0
    case_gives 0 3215. deep_stack.F90
    case_gives 0 484. deep_stack.F90 -DAUTO
    case_gives 0 4. stack_helper.f90
    case_gives 0 25. stack_nested.F90 -DNESTED
}
