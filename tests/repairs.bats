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

@test "arrays are reduced among threads and among teams" {
    agrees array_reductions gpu:2
}

@test "everyday constructs give the host's answers" {
    agrees constructs cpu:2
}

@test "DO CONCURRENT returns what it reduces and what one iteration sets" {
    agrees concurrent gpu:0 $CONCURRENT
    agrees concurrent_smallest '' $CONCURRENT
}

@test "DO CONCURRENT is refused where its threads would share a large array that each fills" {
    cat >shared.f90 <<'END'
integer :: row(2000), r(9)
do concurrent (i = 1:9)
  do k = 1, 2000; row(k) = i; end do
  r(i) = sum(row)
end do
end
END
    refuses 1 "shared.f90:3: every iteration of DO CONCURRENT assigns to row" \
        fatweld-flang -fopenmp "$CPU" $CONCURRENT -c shared.f90
    contains "$output" "add LOCAL(row) to the loop"
    sed -i 's/1:9)/& local(row)/' shared.f90
    fatweld-flang -fopenmp "$CPU" $CONCURRENT -c shared.f90
}

@test "a unit with IEEE modules, or kinds that only the host has, compiles for a GPU" {
    agrees ieee_module gpu:2
    agrees host_only_kind ''
}

@test "constants that are wider than a double keep every bit" {
    agrees wide_constants cpu:0
}
