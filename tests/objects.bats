#!/usr/bin/env bats
# Polymorphic objects cross to the CPU device whole, in parallel kernels, after a link or a retrofit.
load helpers

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    export OBJECTS=$PWD
    have flang clang || return 0
    build_shims
    flang -fopenmp "$CPU" -c "$FIXTURES/maps/types.f90"
}

weld() {
    needs flang clang
    link_openmp "$CPU" -fuse-ld=fatweld "$@"
}

link_partly() {
    clang -r -fopenmp "$CPU" -Xoffload-linker "$SHIMS/device_shim.o" -Xoffload-linker "$LLVM_DIR/lib/libomp.so" "$@"
}

# usage: is_cured_everywhere ANSWER LINK_ARG...
is_cured_everywhere() {
    needs flang clang ld.gold ld.lld mold
    local linker file
    for linker in $LINKERS; do
        echo "${*:2} with $linker"
        FATWELD_LD=$linker silently weld "${@:2}" -o linked
        link_openmp "$CPU" "${@:2}" -fuse-ld="$linker" -o stock
        strip stock -o stripped
        for file in stock stripped; do
            run -1 fatweld check $file
            contains "$output" "reaches the device with only its declared type's components"
            fatweld retrofit $file
        done
        for file in linked stock stripped; do
            same "$file: $(./$file | xargs)" "$file: $1"
            fatweld check $file
        done
    done
}

# usage: case_is_cured NAME ANSWER
case_is_cured() {
    needs flang clang
    for level in 0 2; do
        flang -O$level -fopenmp "$CPU" -c "$CASES/objects/$1.f90"
        LINKERS=$(linkers_at $level) is_cured_everywhere "$2" "$1.o"
    done
}

# Builds a program of fixtures/maps as a.out, and without fatweld as stock.
# usage: build NAME FLAG...
build() {
    needs flang clang
    flang -fopenmp -fopenmp-version=52 -w "$CPU" -I"$OBJECTS" "${@:2}" -c "$FIXTURES/maps/$1.f90" 2>/dev/null
    local objects=("$1.o")
    ! grep -q 'use types' "$FIXTURES/maps/$1.f90" || objects+=("$OBJECTS/types.o")
    link_openmp "$CPU" "${objects[@]}" -o stock
    silently weld "${objects[@]}"
}

# usage: prints NAME ANSWER, with nothing on standard error
prints() {
    for level in 0 2; do
        build "$1" -O$level
        same "$(./a.out 2>&1 | xargs)" "$2"
    done
}

# The lists that libomptarget gets and what it makes of them, without the addresses, and without the
# runtime's questions about single bytes.
transfers_of() {
    LIBOMPTARGET_INFO=11 "$1" 2>&1 | sed -E 's/0x[0-9a-f]+//g' | grep -E 'omptarget.*(Size=|\]|Removing)|follows' |
        grep -v Size=1,
}

@test "SELECT TYPE is right in a parallel loop, with each linker and after a retrofit" {
    case_is_cured parallel_loop '1 1 1 1'
}

@test "an extension's data arrives, with each linker and after a retrofit" {
    case_is_cured extension_data 42
}

@test "class(*) arrives, with each linker and after a retrofit" {
    case_is_cured unlimited 7
}

@test "a base with no components is mapped, with each linker and after a retrofit" {
    case_is_cured empty_base 1
}

@test "the image of a partial link is patched, with each linker and after a retrofit" {
    needs flang clang
    printf '#include <stdio.h>\nint probe(void);\nint main(void) { printf("%%d", probe()); }\n' >main.c
    clang -c main.c
    for level in 0 2; do
        flang -O$level -fopenmp "$CPU" -c "$CASES/objects/partial_link.f90"
        link_partly partial_link.o -o part.o
        LINKERS=$(linkers_at $level) is_cured_everywhere 7 main.o part.o
    done
}

@test "two partial links each keep their own image" {
    needs flang clang
    for name in first second; do
        sed "s/fruits/$name/; s/pear/pear_$name/; s/fruit\b/fruit_$name/; s/probe/probe_$name/" \
            "$CASES/objects/partial_link.f90" >$name.f90
        flang -O2 -fopenmp "$CPU" -c $name.f90
        link_partly $name.o -o $name-part.o
    done
    printf 'use first\nuse second\nprint *, probe_first(), probe_second()\nend\n' >main.f90
    flang -c main.f90
    LINKERS=bfd is_cured_everywhere '7 7' main.o {first,second}-part.o
}

@test "a parallel loop reads a container of extensions, also from a library with immediate binding" {
    needs flang clang
    flang -O2 -fPIC -fopenmp "$CPU" -c "$CASES/objects/parallel_data.f90"
    silently weld parallel_data.o -shared -o libprogram.so
    gcc -L. -lprogram -Wl,-rpath,"$PWD"
    same "$(OMP_NUM_THREADS=3 ./a.out)" "$(right_answer parallel_data)"
    link_openmp "$CPU" parallel_data.o -shared -Wl,-z,now -o libprogram.so
    same "$(./a.out)" "perimeters: 0 0 0"
    retrofit libprogram.so libprogram.so
    same "$(./a.out)" "$(right_answer parallel_data)"
}

@test "a type-bound call inside a parallel region is still seen" {
    needs flang clang
    sed 's/^  integer function call_f/  integer function unused/; /^program/,$d' \
        "$CASES/objects/containers.f90" | sed 's/call_f = /unused = /' >calls.f90
    cat >>calls.f90 <<'END'
use types
class(base), allocatable :: x
integer :: i, r(4)
allocate(a_t :: x)
!$omp target teams distribute parallel do map(to: x) map(from: r)
do i = 1, 4
  r(i) = x%f()
end do
end
END
    for level in 0 2; do
        run -0 weld -O$level calls.f90
        [[ $output == *"types::base stay private to the device: a kernel reaches "*omp_par* ]]
    done
}

@test "generated programs print what they do without OpenMP, and leave nothing mapped" {
    needs flang clang python3
    run -0 "$ROOT/tests/programs/compare" 1 "$([[ -n ${FULL:-} ]] && echo 200 || echo 4)"
    contains "$output" " agree, 0 differ"
}

@test "they do on the simulator too" {
    needs flang clang python3 device-runtime ptxas nvdisasm
    run -0 "$ROOT/tests/programs/compare" 1 "$([[ -n ${FULL:-} ]] && echo 200 || echo 2)" --gpu
    contains "$output" " agree, 0 differ"
}

@test "a generated program fails with the cure turned off, at the link or as it runs" {
    needs flang clang python3
    for setting in FATWELD_WHOLE_OBJECTS=0 FATWELD_FLAGS=--no-whole-objects; do
        run -1 env $setting "$ROOT/tests/programs/compare" 2 2
        contains "$output" "0 agree, 1 differ"
        lacks "$(cat 2/messages)" error
        mv 2 "$setting"
    done
    "$PWD/FATWELD_WHOLE_OBJECTS=0/offloaded"
    run -1 fatweld check --json FATWELD_FLAGS=--no-whole-objects/offloaded
    contains "$output" '"short-map"'
}

@test "class(*) that holds numbers arrives, though the program has no type info" {
    prints numbers '7 3 101 8'
    retrofit stock cured
    same "$(./cured)" '7 3 101 8'
}

@test "a declared type's pointer components go along as before, and an extension's only for a kernel" {
    prints pointers 'T F F T T'
}

@test "counts balance when one object is mapped as itself, as a dummy and inside SELECT TYPE" {
    prints both_ways '6 7 8 40 40 F F'
}

@test "a clause on a component, a late allocation, use_device_addr and map(from:) lose nothing" {
    prints parts '94 7 98 T'
}

@test "sections of rank 2 move just their own elements" {
    prints grid 'F T T F 11 13'
}

@test "a library that knows no extended type counts the maps of an extension that adds nothing" {
    weld -fPIC -shared "$FIXTURES/maps/resident.f90" -o libresident.so
    weld "$FIXTURES/maps/resident_user.f90" "$PWD/libresident.so"
    same "$(./a.out)" '5 F'
}

@test "a chain of 100,000 objects needs no deep stack" {
    build chain -O2
    same "$(ulimit -s 1024 && ./a.out | xargs)" 'T F'
}

@test "libomptarget does just the same for a program with no components to map, and for a user's mapper" {
    for name in monomorphic own_mapper; do
        build $name -O0
        same "$(./a.out 2>&1)" "$(./stock)"
        same "$(transfers_of ./a.out)" "$(transfers_of ./stock)"
    done
}

@test "C's maps and mappers are left alone beside Fortran's, with and without debug information" {
    needs flang clang
    flang -O2 -fopenmp "$CPU" -c "$CASES/objects/partial_link.f90"
    for flags in -O2 -g; do
        clang $flags -fopenmp "$CPU" -c "$FIXTURES/maps/from_c.c"
        link_openmp "$CPU" from_c.o partial_link.o -o stock
        silently weld from_c.o partial_link.o
        same "$(./a.out 2>/dev/null)" '10 20 7'
        same "$(transfers_of ./a.out | sed '/follows/,$d')" "$(transfers_of ./stock | sed '/follows/,$d')"
    done
}

@test "under unified memory nothing is copied, and the answer is right" {
    needs flang clang
    flang -O2 -fopenmp "$CPU" -fopenmp-force-usm -c "$CASES/objects/parallel_data.f90"
    link_openmp "$CPU" parallel_data.o -o stock
    silently weld parallel_data.o
    same "$(./a.out)" "$(right_answer parallel_data)"
    same "$(transfers_of ./a.out | exits_0_or_1 grep 'map entry')" "$(transfers_of ./stock | exits_0_or_1 grep 'map entry')"
    lacks "$(LIBOMPTARGET_INFO=32 ./a.out 2>&1)" Name=unknown
}

@test "a link that wraps libomptarget's calls itself is told that its maps stay short" {
    needs flang clang
    echo 'int __real___tgt_target_kernel(); int __wrap___tgt_target_kernel(long a, long b, int c, int d, long e, long f) {
        return __real___tgt_target_kernel(a, b, c, d, e, f); }' >own.c
    gcc -c own.c
    run -0 weld "$CASES/type_is.f90" own.o -Wl,--wrap=__tgt_target_kernel
    contains "$output" "as the link wraps __tgt_target_kernel itself"
    same "$(./a.out)" "$(right_answer type_is)"
}
