#!/usr/bin/env bats
# OpenMP's device link inside ld.fatweld: its inputs, its options, its cache, and the code it makes.
load helpers
# shellcheck source=tests/pairs/pairs.sh
. "$ROOT/tests/pairs/pairs.sh"

GPU=(-fopenmp --offload-arch=sm_90)
ZOO=(animals dogs puppies zoo)

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    have flang clang || return 0
    build_shims
}

setup() {
    enter_test_folder
    needs flang clang ptxas nvlink nvdisasm device-runtime
    export FATWELD_LD=lld
    SIDE=("$SHIMS/host_side.o" -Xoffload-linker "$SHIMS/gpu_side.o")
    cat >divide.f90 <<'END'
real :: x(4) = [1, 2, 3, 4]
!$omp target teams distribute parallel do map(x)
do i = 1, 4
  x(i) = 12 / x(i)
end do
print '(4f5.1)', x
end
END
    QUOTIENTS=' 12.0  6.0  4.0  3.0'
}

@test "no pair with classes calls through a pointer, reads the host or has an unknown stack" {
    for pair in $PAIRS; do
        [[ $pair != 200 || -n ${FULL:-} ]] || continue
        build_pair "$pair" classes classes fatweld-flang "${GPU[@]}"
        build_pair "$pair" classes host flang -fuse-ld=lld
        same "$(SIMULATOR_COUNTS=counts.json on_simulator ./classes)" "$(./host)"
        same "$pair: $(jq -c '[.indirect_calls, .host_reads, .registered_ranges]' counts.json)" "$pair: [0,0,0]"
        read -r registers stack < <(most_resources_of classes)
        [[ $stack != unknown ]] && ((registers <= 64))
    done
}

@test "inspect gives each target region's line, registers, stack and calls" {
    fatweld-flang -O2 "${GPU[@]}" divide.f90
    read -r registers stack < <(most_resources_of a.out)
    contains "$(fatweld inspect --kernels a.out)" \
        "divide.f90:2, in the main program, for sm_90: $registers registers, $stack bytes of stack, 0 indirect calls"
    same "$(fatweld inspect --kernels --json a.out | jq -c '.files[0].target_regions[0] | [.file, .line, .indirect_calls]')" \
        '["divide.f90",2,[]]'
}

@test "one program has an image for each GPU and for the CPU, and runs on either device" {
    fatweld-flang -O2 -fopenmp --offload-arch=sm_75,sm_90,sm_100,sm_120 "$CASES/dispatch.f90" "${SIDE[@]}"
    fatweld extract a.out -o images
    for sm in 75 90 100 120; do
        contains "$(cuobjdump -elf images/*sm_$sm*)" "sm=$sm"
    done
    same "$(on_simulator ./a.out)" "$(right_answer dispatch)"
    fatweld-flang -O2 -fopenmp --offload-targets=nvptx64-nvidia-cuda,x86_64-pc-linux-gnu \
        --offload-arch=sm_90 "$CASES/both_sides.f90"
    same "$(./a.out)" "$(right_answer both_sides)"
    same "$(on_simulator ./a.out)" "$(right_answer both_sides)"
}

@test "cubins from stock flang link beside the launcher's bitcode, and alone" {
    for unit in "${ZOO[@]}"; do
        fatweld-flang -O2 "${GPU[@]}" -c "$FIXTURES/zoo/$unit.f90"
    done
    flang -O2 "${GPU[@]}" -c "$FIXTURES/zoo/zoo.f90" "$CASES/type_is.f90"
    silently fatweld-flang "${GPU[@]}" "${ZOO[@]/%/.o}" "${SIDE[@]}"
    same "$(on_simulator ./a.out)" "$(right_answer zoo)"
    contains "$(fatweld inspect --kernels a.out)" "target regions"
    silently fatweld-flang "${GPU[@]}" type_is.o
    same "$(on_simulator ./a.out)" "$(right_answer type_is)"
}

@test "characters cross between a stock cubin and the launcher's bitcode, either way" {
    cat >letters.f90 <<'END'
integer function letters(text, extra)
  !$omp declare target
  character(*) :: text
  integer :: extra
  letters = len(text) + extra
end
END
    cat >main.f90 <<'END'
!$omp target map(from: n)
n = letters('four', 3)
!$omp end target
print '(i0)', n
end
END
    for stock in letters main; do
        fatweld-flang -O2 "${GPU[@]}" -c letters.f90 main.f90
        flang -O2 "${GPU[@]}" -c $stock.f90
        silently fatweld-flang "${GPU[@]}" letters.o main.o
        same "$(on_simulator ./a.out)" 7
    done
}

@test "objects link through a partial link, host LTO and plain flang" {
    fatweld-flang -O2 "${GPU[@]}" -c divide.f90
    ld -r divide.o -o partial.o
    silently fatweld-flang "${GPU[@]}" partial.o
    same "$(on_simulator ./a.out)" "$QUOTIENTS"
    silently flang "${GPU[@]}" divide.o -fuse-ld=fatweld
    same "$(on_simulator ./a.out)" "$QUOTIENTS"
    silently fatweld-flang -O2 -flto "${GPU[@]}" "$CASES/dispatch.f90" "${SIDE[@]}"
    same "$(on_simulator ./a.out)" "$(right_answer dispatch)"
}

@test "neither a linker's path nor flang's variable for options goes round fatweld" {
    needs ld.gold
    unset FATWELD_LD
    fatweld-flang -fopenmp "$CPU" "$CASES/type_is.f90" -fuse-ld="$(type -P ld.gold)"
    same "$(./a.out)" "$(right_answer type_is)"
    contains "$(readelf -n a.out)" gold
    FCC_OVERRIDE_OPTIONS="# +-fopenmp +$CPU" fatweld-flang "$CASES/type_is.f90"
    same "$(./a.out)" "$(right_answer type_is)"
    contains "$(fatweld inspect a.out)" x86_64-pc-linux-gnu
}

@test "options for LLVM reach code generation, and units that disagree are refused" {
    fatweld-flang -O2 "${GPU[@]}" -save-temps divide.f90
    contains "$(<a.out.sm_90.ptx)" div.rn.f32
    fatweld-flang -O2 "${GPU[@]}" -c -mllvm -nvptx-prec-divf32=0 divide.f90
    fatweld-flang "${GPU[@]}" -save-temps divide.o
    contains "$(<a.out.sm_90.ptx)" div.approx.f32
    echo 'subroutine other; end' >other.f90
    fatweld-flang -O2 "${GPU[@]}" -c other.f90
    rm a.out
    refuses 1 "other.f90 was compiled with -mllvm '' and divide.f90 with '-nvptx-prec-divf32=0'" \
        fatweld-flang "${GPU[@]}" divide.o other.o
}

@test "-g gives lines at any level, on both sides, and costs optimised code nothing" {
    fatweld-flang -O2 "${GPU[@]}" divide.f90 -o plain
    for level in -O0 -O2; do
        silently fatweld-flang $level -g "${GPU[@]}" divide.f90
        same "$(on_simulator ./a.out)" "$QUOTIENTS"
        resources=$(most_resources_of a.out)
        contains "$(nvdisasm --print-line-info a.out.code/*.cubin)" 'divide.f90", line 4'
    done
    same "$resources" "$(most_resources_of plain)"
    # The host's side of this one is compiled from edited HLFIR.
    fatweld-flang -g -fopenmp "$CPU" -c "$CASES/dispatch.f90"
    contains "$(llvm-dwarfdump --debug-info dispatch.o | grep -A4 DW_TAG_compile_unit)" 'dispatch.f90")'
}

use_cache() {
    export FATWELD_CACHE_DIR=$PWD/cache
}

@test "a relink with no device code changed generates none, and gives the same bytes" {
    needs strace
    use_cache
    fatweld-flang -O2 "${GPU[@]}" -c divide.f90
    fatweld-flang "${GPU[@]}" divide.o
    cp a.out first
    ASAN_OPTIONS=detect_leaks=0 strace -f -qq -e trace=execve -o programs fatweld-flang "${GPU[@]}" divide.o
    contains "$(<programs)" ld.lld
    lacks "$(<programs)" fatweld-llvm
    lacks "$(<programs)" ptxas
    cmp first a.out
}

@test "FATWELD_LOG=1 says what each step took, and only for those that ran" {
    use_cache
    FATWELD_LOG=1 run -0 fatweld-flang -O2 "${GPU[@]}" divide.f90
    for step in "flang, to the device's bitcode" "  optimising divide.f90" ptxas "the link, in all"; do
        grep -E "^fatweld: note: +[0-9]+\.[0-9]{3} s  $step$" <<<"$output"
    done
    fatweld-flang -O2 "${GPU[@]}" -c divide.f90
    fatweld-flang "${GPU[@]}" divide.o
    FATWELD_LOG=1 run -0 fatweld-flang "${GPU[@]}" divide.o
    contains "$output" "the link, in all"
    lacks "$output" optimising
}

@test "code that no kernel reaches cannot fail the build, whatever it does" {
    cat >host_only.f90 <<'END'
subroutine anything(x, z, name)
  use ieee_arithmetic
  real(10) :: x
  complex(8), value :: z
  character(*) :: name
  namelist /settings/ n
  open (10, file=name); read (10, settings); close (10)
  !$omp parallel
  !$omp single
  !$omp task shared(x)
  x = x * x + abs(z)
  !$omp end task
  !$omp end single
  !$omp end parallel
  call execute_command_line(name)
  call nowhere_on_a_device
end
END
    echo 'void nowhere_on_a_device_(void) {}' | gcc -c -xc - -o nowhere.o
    silently fatweld-flang -O2 "${GPU[@]}" host_only.f90 divide.f90 nowhere.o
    same "$(on_simulator ./a.out)" "$QUOTIENTS"
}

@test "an object from a later fatweld, or one that lacks a target, is refused by name" {
    fatweld-flang -O2 "${GPU[@]}" -c divide.f90
    fatweld-flang -fopenmp "$CPU" -c "$CASES/objects/library.f90"
    refuses 1 "has target regions, but no code for" fatweld-flang "${GPU[@]}" divide.o library.o
    LC_ALL=C sed -i 's/{"version":1,/{"version":9,/' divide.o
    refuses 1 "divide.o: its device code is from a later fatweld" fatweld-flang "${GPU[@]}" divide.o
}
