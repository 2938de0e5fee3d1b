#!/usr/bin/env bats
# flang 23, in all three modes. make test takes a few cases at one level, and make test-full them all.
load helpers

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    have flang clang patchelf || return 0
    build_shims
    LATER=$("$ROOT/tools/fetch-later-flang") || true
    export LATER
}

setup() {
    enter_test_folder
    needs flang clang patchelf
    [[ $LATER ]] || skip "needs flang 23"
    export FATWELD_LD=lld OMP_NUM_THREADS=3
    LEVELS=(-O2 ${FULL:+-O0})
}

with_23() {
    PATH=$LATER/bin:$PATH "$@"
}

# usage: some_of FOLDER NAME...; in make test-full, all that the folder has
some_of() {
    local name
    if [[ -n ${FULL:-} ]]; then printf '%s\n' "$1"/*.f90; else for name in "${@:2}"; do echo "$1/$name.f90"; done; fi
}

# flang 23 itself crashes on concurrent_cells.
map_cases() {
    some_of "$CASES/maps" "$@" | grep -v concurrent_cells | xargs grep -l '^! Right output'
}

@test "an extension's last component arrives in all three modes, or check says that it may not" {
    both=$'variable : id present 1, radius present 1\ncomponent: id present 1, radius present 1'
    with_23 fatweld-flang -w -fopenmp "$CPU" "$CASES/toolchains/present.f90"
    contains "$(readelf -p .comment a.out)" "flang version 23"
    same "$(./a.out)" "$both"
    fatweld check a.out
    with_23 flang -w -fopenmp "$CPU" -c "$CASES/toolchains/present.f90"
    with_23 link_openmp "$CPU" present.o -fuse-ld=fatweld -o linked
    with_23 link_openmp "$CPU" present.o -o retrofitted
    contains "$(./retrofitted)" "variable : id present 1, radius present 0"
    fatweld retrofit retrofitted
    for file in linked retrofitted; do
        contains "$(./$file)" "variable : id present 1, radius present 1"
        run -1 fatweld check $file
        contains "$output" "flang 23 does not tell the type of a fixed variable that TARGET ENTER DATA maps"
    done
}

@test "an extension's allocatable component arrives, whatever its size" {
    for level in "${LEVELS[@]}"; do
        with_23 fatweld-flang -w "$level" -fopenmp "$CPU" "$CASES/toolchains/ext_alloc.f90"
        same "$(./a.out 3 | cut -d: -f2)$(./a.out 100000 | cut -d: -f2)" " 42 42"
    done
}

@test "the map cases print their right answers through the launcher" {
    for source in $(map_cases list manual_deep_copy); do
        for level in "${LEVELS[@]}"; do
            with_23 fatweld-flang -w "$level" -fopenmp -fopenmp-version=52 "$CPU" "$source"
            same "$source: $(./a.out 2>&1 | xargs)" "$source: $(sed -n 's/^! Right output: //p' "$source")"
        done
    done
}

# Stock flang 23 and its CPU device disagree on how a kernel gets its arguments, so few are right.
@test "a link or a retrofit makes no case worse than stock" {
    [[ -n ${FULL:-} ]] || return 0
    for source in $(map_cases); do
        with_23 flang -w -O2 -fopenmp -fopenmp-version=52 "$CPU" -c "$source" -o unit.o || continue
        with_23 link_openmp "$CPU" unit.o -o stock
        with_23 link_openmp "$CPU" unit.o -fuse-ld=fatweld -o linked
        fatweld retrofit stock -o retrofitted
        answer=$(sed -n 's/^! Right output: //p' "$source")
        [[ $(timeout 20 ./stock 2>&1 | xargs -0 echo | xargs || true) == "$answer" ]] || continue
        same "$source: $(./linked | xargs), $(./retrofitted | xargs)" "$source: $answer, $answer"
    done
}

@test "the object cases give what they do with flang 22" {
    for source in $(some_of "$CASES/objects" containers | grep -vE 'library|other_unit|partial_link|device_allocate'); do
        launch_and_link -w "$source" -o with_22
        for level in "${LEVELS[@]}"; do
            with_23 launch_and_link -w "$level" "$source"
            same "$source: $(./a.out)" "$source: $(./with_22)"
        done
    done
}

@test "a kernel that needs a finaliser stops, rather than run the host's copy" {
    with_23 launch_and_link "$CASES/objects/device_allocate.f90"
    run -134 ./a.out
    contains "$output" "finalisers and defined assignment need flang 22"
}

@test "DO CONCURRENT's scratch is found by a subroutine's interface" {
    cat >loop.f90 <<'END'
subroutine work(r, n, row)
interface
  pure subroutine fill(values, first)
    integer, intent(out) :: values(:)
    integer, intent(in) :: first
  end
end interface
integer :: r(n), row(n)
do concurrent (i = 1:n)
  call fill(row, i)
  r(i) = sum(row)
end do
end
END
    run -1 with_23 fatweld-flang -fopenmp -fdo-concurrent-to-openmp=device "$CPU" -c loop.f90
    contains "$output" "loop.f90:10: the iterations of DO CONCURRENT use row as scratch"
}

@test "everyday constructs, and parallel regions in a loop, give the host's answers" {
    for name in serial_parts ${FULL:+constructs private_copies array_reductions concurrent}; do
        flang -fuse-ld=lld "$CASES/gpu/$name.f90" -o host
        with_23 fatweld-flang -w -O2 -fopenmp -fdo-concurrent-to-openmp=device "$CPU" "$CASES/gpu/$name.f90"
        same "$name: $(./a.out)" "$name: $(./host)"
    done
}

@test "generated programs agree with their host-only runs" {
    count=$([[ -n ${FULL:-} ]] && echo 200 || echo 2)
    for kind in --graphs --variables --bindings; do
        mkdir -p "./$kind"
        [[ $kind != --bindings ]] || count=$((count / 4 + 1))
        run -0 env -C "./$kind" LLVM_DIR="$LATER" "$ROOT/tests/programs/compare" 1 "$count" $kind
    done
}

@test "kernels that need none of LLVM's runtimes run on the simulator" {
    needs ptxas nvdisasm
    heat=("$ROOT"/examples/heat/{material,solids,wall,main}.f90)
    flang -O2 -fuse-ld=lld "${heat[@]}" -o host
    with_23 fatweld-flang -O2 -fopenmp --offload-arch=sm_90 "${heat[@]}"
    same "$(on_simulator ./a.out)" "$(./host)"
}

@test "a link for a GPU never takes LLVM 22's runtimes, and says how to supply 23's" {
    needs ptxas
    with_23 fatweld-flang -O2 -fopenmp --offload-arch=sm_90 -c "$CASES"/gpu/{serial_part,local_object}.f90
    run -1 with_23 fatweld-flang -fopenmp --offload-arch=sm_90 local_object.o
    contains "$output" "its kernels need Fortran's runtime for GPUs, libflang_rt.runtime.a, which is missing"
    run -1 with_23 fatweld-flang -fopenmp --offload-arch=sm_90 serial_part.o
    contains "$output" "its kernels need OpenMP's runtime for GPUs, libompdevice.a, which is missing"
    contains "$output" "build LLVM 23's runtimes for nvptx64-nvidia-cuda, and name the folder"
    needs device-runtime # which stands for 23's here, and is only linked
    with_23 fatweld-flang -fopenmp --offload-arch=sm_90 serial_part.o \
        -Xoffload-linker -L"$(fatweld --print-device-lib-dir)"
}
