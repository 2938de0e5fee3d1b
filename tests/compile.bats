#!/usr/bin/env bats
# fatweld compile, with a link of its own that goes through fatweld. The programs run on the CPU
# device, with patching and without.
load helpers

ZOO=(animals dogs puppies zoo)
ZOO_ANSWER=$(right_answer zoo)

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    have flang clang || return 0
    build_shims
    build_standins
}

# usage: launch TARGET_FLAG ARG...
launch() {
    needs flang clang
    fatweld compile flang -fopenmp -c "$@"
}

# usage: launch_zoo TARGET_FLAG ARG...
launch_zoo() {
    needs flang clang
    for unit in "${ZOO[@]}"; do
        silently launch "$@" "$FIXTURES/zoo/$unit.f90"
    done
}

weld() {
    link_openmp "$CPU" -fuse-ld=fatweld "$@"
}

# usage: prints ANSWER ARG...
prints() {
    same "$(./a.out "${@:2}")" "$1"
    same "without binding: $(FATWELD_BIND=0 ./a.out "${@:2}")" "without binding: $1"
}

@test "every case is right at -O0 and -O2" {
    for name in type_is both_sides class_is bindings_only dispatch initialiser finaliser; do
        for level in 0 2; do
            launch "$CPU" -O$level "$CASES/$name.f90"
            FATWELD_LD=lld silently weld $name.o
            prints "$(right_answer $name)"
        done
    done
}

@test "overriding, inheritance, nesting and defined assignment work across units, with each linker" {
    needs flang clang ld.gold ld.lld mold
    for level in '-O0' '-O2' '-O2 -g'; do
        # shellcheck disable=SC2086
        launch_zoo "$CPU" $level
        for FATWELD_LD in $LINKERS; do
            export FATWELD_LD
            silently weld "${ZOO[@]/%/.o}" -Wl,--gc-sections
            prints "$ZOO_ANSWER"
        done
    done
}

@test "types and calls work on every device, under unified memory, and in a library" {
    launch_zoo "$CPU" -O2 -fPIC
    weld "${ZOO[@]/%/.o}"
    prints "$ZOO_ANSWER" on the third
    weld -shared "${ZOO[@]/%/.o}" -o libzoo.so
    gcc -L. -lzoo -Wl,-rpath,"$PWD"
    prints "$ZOO_ANSWER"
    launch "$CPU" -O2 -fopenmp-force-usm "$CASES/dispatch.f90"
    weld dispatch.o
    prints "$(right_answer dispatch)"
}

@test "an executable and a library, each with device code, dispatch on the same objects" {
    launch_zoo "$CPU" -O2 -fPIC
    sed 's/^program zoo/subroutine visit/; s/^end program/end subroutine/' "$FIXTURES/zoo/zoo.f90" >visit.f90
    sed 's/^end program/call visit\n&/' "$FIXTURES/zoo/zoo.f90" >zoo.f90
    launch "$CPU" -O2 -fPIC visit.f90 zoo.f90
    silently weld -shared {animals,dogs,puppies,visit}.o -o libzoo.so
    silently weld "${ZOO[@]/%/.o}" -L. -lzoo -Wl,-rpath,"$PWD"
    prints "$ZOO_ANSWER"$'\n'"$ZOO_ANSWER"
}

@test "objects from the launcher link beside others" {
    launch_zoo "$CPU" -O0
    flang -fopenmp "$CPU" -O0 -c "$FIXTURES/zoo/zoo.f90"
    silently launch_and_link "${ZOO[@]/%/.o}"
    same "$(./a.out)" "$ZOO_ANSWER"
    # Nothing pins the procedures of such an object, so calls cannot be translated to them.
    flang -fopenmp "$CPU" -O0 -c "$FIXTURES/zoo/dogs.f90"
    run -0 launch_and_link "${ZOO[@]/%/.o}"
    contains "$output" "dogs::dog, puppies::puppy stay private to the device"
}

@test "a call in a unit that missed the launcher keeps types private, and the link names it" {
    launch_zoo "$CPU" -O0
    flang -fopenmp "$CPU" -O0 -c "$FIXTURES/zoo/animals.f90"
    run -0 weld "${ZOO[@]/%/.o}"
    contains "$output" "dogs::dog, puppies::puppy stay private to the device: a kernel reaches _QManimalsPexamine"
}

@test "a link without fatweld, which would leave the kernels out, fails and says so" {
    launch "$CPU" -O0 "$CASES/dispatch.f90"
    run ! link_openmp "$CPU" dispatch.o
    contains "$output" target_regions_must_be_linked_with_fatweld_flang
}

@test "one command can compile and link" {
    needs flang clang
    fatweld compile flang -fopenmp "$CPU" -O2 "$CASES/dispatch.f90" "$SHIMS/host_side.o" \
        -Xoffload-linker "$SHIMS/device_shim.o" -Wl,-rpath,"$LLVM_DIR/lib" -fuse-ld=fatweld
    prints "$(right_answer dispatch)"
    same "$(ls tmp)" ""
}

@test "for sm_90, every program gives PTX that ptxas accepts" {
    needs flang clang ptxas
    for source in "$CASES"/*.f90 $(printf "$FIXTURES/zoo/%s.f90 " "${ZOO[@]}"); do
        for level in 0 2; do
            fatweld compile flang -fopenmp --offload-arch=sm_90 -O$level --offload-device-only -S "$source" -o unit.ptx
            assembles unit.ptx
        done
    done
    contains "$(fatweld compile flang -fopenmp --offload-arch=sm_90 --offload-device-only -S "$CASES/type_is.f90" -o -)" Xhostaddr
}

@test "a type that refers to itself compiles for a GPU, which flang alone cannot do" {
    needs flang clang ptxas nvlink
    cat >list.f90 <<'END'
module lists
  type :: node
    type(node), pointer :: next => null()
  end type
contains
  logical function is_node(n)
    !$omp declare target
    class(*) :: n
    is_node = .false.
    select type (n)
    type is (node)
      is_node = .true.
    end select
  end function
end module
END
    run ! flang -fopenmp --offload-arch=sm_90 -c list.f90
    contains "$output" "Circular dependency"
    for level in 0 2; do
        launch --offload-arch=sm_90 -O$level list.f90
        link_openmp --offload-arch=sm_90 -fuse-ld=fatweld -shared list.o -Wl,--unresolved-symbols=ignore-all
    done
}

@test "module files, diagnostics and the exit status are the compiler's own" {
    needs flang clang
    mkdir stock launched
    printf 'module m\ninteger(1) :: small = 300\nend module\n' >"warns \$é.f90"
    echo 'x = ' >fails.f90
    for source in "warns \$é.f90" fails.f90 missing.f90; do
        run flang -fopenmp "$CPU" -O2 -c "$source" -Lunused -J stock -o stock/unit.o
        local expected=$status:$output
        # flang gives each warning for the host, and again for the device.
        [[ $source != warns* ]] || expected=$status:$(head -n 4 <<<"$output")
        run fatweld compile flang -fopenmp "$CPU" -O2 -c "$source" -Lunused -J launched -o launched/unit.o
        same "$status:$output" "$expected"
    done
    cmp stock/m.mod launched/m.mod
    # One source's failure does not stop the next.
    cp "$CASES/type_is.f90" .
    run -1 launch "$CPU" fails.f90 type_is.f90 -J launched
    [[ -f type_is.o && ! -e fails.o ]]
    same "$(find tmp -mindepth 1)" ""
}

@test "a command with no offload target passes through" {
    needs flang clang
    for flags in -O2 -fopenmp; do
        flang $flags -c "$CASES/type_is.f90" -o stock.o
        fatweld compile flang $flags -c "$CASES/type_is.f90" -o launched.o
        cmp stock.o launched.o
    done
    refuses 3 "" fatweld compile sh -c 'exit 3'
    refuses 1 "nonesuch: cannot run" fatweld compile nonesuch
    refuses 2 "compile needs a compiler" fatweld compile --share-types all
}

@test "the same source gives the same object" {
    launch "$CPU" -O2 "$CASES/dispatch.f90" -o first.o
    launch "$CPU" -O2 "$CASES/dispatch.f90" -o second.o
    cmp first.o second.o
}

@test "LLVM's own tool reads the bitcode that an object holds for each GPU" {
    needs flang clang ptxas
    launch --offload-arch=sm_80,sm_90 "$CASES/type_is.f90" -o launched.o
    llvm-objcopy --dump-section .llvm.offloading.fatweld=binaries launched.o
    for arch in sm_80 sm_90; do
        llvm-offload-binary binaries --image=file=$arch.bc,arch=$arch,triple=nvptx64-nvidia-cuda
        contains "$(llvm-dis $arch.bc -o -)" ptx_kernel
    done
}

@test "CMake can use it as the Fortran compiler's launcher" {
    needs flang clang cmake make
    cat >CMakeLists.txt <<END
cmake_minimum_required(VERSION 3.24)
project(zoo Fortran)
file(GLOB sources "$FIXTURES/zoo/*.f90")
add_executable(zoo \${sources} "$SHIMS/host_side.o")
target_compile_options(zoo PRIVATE -O2 -fopenmp $CPU)
target_link_options(zoo PRIVATE -fopenmp $CPU -fuse-ld=fatweld -Wl,-rpath,$LLVM_DIR/lib
                    "SHELL:-Xoffload-linker $SHIMS/device_shim.o")
END
    env -u MAKEFLAGS cmake -B out -DCMAKE_Fortran_COMPILER=flang '-DCMAKE_Fortran_COMPILER_LAUNCHER=fatweld;compile'
    env -u MAKEFLAGS cmake --build out
    same "$(out/zoo)" "$ZOO_ANSWER"
}
