#!/usr/bin/env bats
# Mathematics and the Fortran runtime in a kernel. The program's own run on the host is the oracle.
load helpers

GPU=--offload-arch=sm_90
TABLES=$CASES/intrinsics

setup() {
    enter_test_folder
    needs flang clang ptxas nvdisasm cuobjdump device-runtime
    export FATWELD_LD=lld
}

# At -O0 flang leaves most intrinsics to the runtime, and at -O2 it writes many inline. A table
# takes a minute or more to link, so only make test-full runs them.
# usage: table_agrees NAME ROW_COUNT
table_agrees() {
    [[ -n ${FULL:-} ]] || return 0
    local level
    for level in -O0 -O2; do
        fatweld-flang "$level" -w -fopenmp $GPU "$TABLES"/{table.f90,"$1".F90}
        same "$(on_simulator ./a.out)" "$2 rows, 0 wrong"
    done
}

# usage: runs_as_on_host CASE LEVEL TARGET_FLAG
runs_as_on_host() {
    local runner=on_simulator
    [[ $3 != "$CPU" ]] || runner='env'
    flang -fuse-ld=lld "$CASES/gpu/$1.f90" -o on_host
    fatweld-flang "$2" -fopenmp "$3" -c "$CASES/gpu/$1.f90"
    fatweld-flang "$2" -fopenmp "$3" -save-temps "$1.o"
    same "$1: $($runner ./a.out)" "$1: $(./on_host)"
}

# Of the program that runs_as_on_host built last. usage: kernel_takes_at_most REGISTERS STACK
kernel_takes_at_most() {
    local registers stack
    read -r _ registers stack < <(resources_of a.out.sm_90.cubin)
    ((registers <= $1 && stack <= $2)) || same "$registers registers, $stack bytes" "at most $1 and $2"
}

@test "complex functions are within 8 ulps, with the C library's signs and special values" {
    clang -O2 -ffreestanding -c "$ROOT"/src/devicelib/gpu/{complex,arithmetic}.c
    gcc -O1 "$FIXTURES/complex_against_libm.c" complex.o arithmetic.o -lm
    contains "$(./a.out)" $'\n0 failures'
}

@test "every numeric and bit intrinsic agrees with the host, for each kind" {
    table_agrees numeric 483
}

@test "every character intrinsic agrees with the host, for each kind" {
    table_agrees character 131
}

@test "every array intrinsic agrees with the host, for each type and kind" {
    table_agrees array 823
}

@test "REDUCE calls the device's operation" {
    table_agrees reduce 10
}

@test "assigning reals takes at most 64 registers and 256 bytes of stack" {
    runs_as_on_host array_assignment -O2 $GPU
    kernel_takes_at_most 64 256
}

@test "copy-in, locations and scalar intrinsics run through the runtime" {
    local name
    for name in copy_in masked_location scalar_intrinsics; do
        runs_as_on_host $name -O0 $GPU
    done
}

@test "an integer of kind 16 is shifted by any count" {
    runs_as_on_host wide_shifts -O2 $GPU
}

@test "real and complex functions go through libdevice" {
    runs_as_on_host hyperbolic -O2 $GPU
    runs_as_on_host complex_abs -O2 $GPU
}

@test "a local object with allocatable parts is initialised and destroyed on a GPU" {
    runs_as_on_host local_object -O2 $GPU
}

@test "the runtime finds a type-bound assignment on a GPU" {
    runs_as_on_host bound_assignment -O2 $GPU
}

@test "plain data, finalisers and defined assignment are right on the CPU device" {
    runs_as_on_host plain_data -O0 "$CPU"
    runs_as_on_host deep_objects -O0 "$CPU"
}

@test "every case runs as on the host, at both levels and on both devices" {
    [[ -n ${FULL:-} ]] || return 0
    local name level
    for name in array_assignment bound_assignment complex_abs copy_in deep_objects exponential finaliser finaliser_runs \
        hyperbolic intent_out_class local_object masked_location nearest_integer plain_data \
        private_object reductions scalar_intrinsics; do
        for level in -O0 -O2; do
            runs_as_on_host $name $level $GPU
            runs_as_on_host $name $level "$CPU"
        done
    done
}

@test "three quarters of 300 programs from GCC's tests pass inside a kernel, and none is wrong" {
    [[ -n ${FULL:-} ]] || return 0
    local folder passed wrong
    folder=$("$ROOT/tests/suite/fetch-gcc-tests") || skip "needs Debian's gcc-12-source"
    on_simulator "$ROOT/tests/suite/in-kernel" "$folder" --sample 300 --jobs "$(nproc)" \
        --cache "$folder-on-host" --build "fatweld-flang -O2 -fopenmp $GPU" >results
    grep -v '^pass ' results | sed 's/^/# /' >&3
    read -r passed _ _ _ wrong _ < <(tail -n 1 results)
    ((passed >= 225 && wrong == 0))
}
