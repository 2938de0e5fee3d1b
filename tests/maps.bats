#!/usr/bin/env bats
# Objects that overlap, change, point at each other, and pass between files and threads.
load helpers

export OMP_NUM_THREADS=4

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    export OBJECTS=$PWD
    have flang clang || return 0
    build_shims
    FATWELD_LD=lld fatweld-flang -O2 -fPIC -fopenmp "$CPU" -c "$FIXTURES"/maps/{types,shapes_of_use}.f90
}

setup() {
    enter_test_folder
    needs flang clang ld.lld
    export FATWELD_LD=lld
}

# The cases that print one answer. Without FULL their loops are shortened.
list_cases() {
    local source
    for source in "$CASES"/maps/*.f90; do
        grep -q '^! Right output' "$source" || continue
        sed "${FULL:+#}s/do i = 1, 100000/do i = 1, 2000/" "$source" >"${source##*/}"
        basename "$source" .f90
    done
}

# usage: told_by CASE 'Right output'|FLAGS
told_by() {
    sed -n "s/^! $2: //p" "$1.f90"
}

is_right() {
    same "$1: $(xargs <<<"$2")" "$1: $(told_by "$1" 'Right output')"
}

# usage: case_is_right CASE LEVEL cpu|gpu
case_is_right() {
    local target=$CPU runner=()
    [[ $3 == cpu || $1 == race* ]] || target=--offload-arch=sm_90 runner=(on_simulator)
    echo "$*"
    # shellcheck disable=SC2046 # there may be no flags
    run -0 fatweld-flang -O"$2" -w -fopenmp -fopenmp-version=52 $(told_by "$1" FLAGS) "$target" "$1.f90"
    lacks "$output" "fatweld: "
    is_right "$1" "$("${runner[@]}" ./a.out 2>&1)"
}

@test "each case prints its right answer through the launcher, on the CPU device and the simulator" {
    needs ptxas nvdisasm device-runtime
    ways=('0 gpu' '2 cpu' '2 gpu' '0 cpu') number=0
    for name in $(list_cases); do
        chosen=("${ways[number++ % 4]}")
        [[ -z ${FULL:-} ]] || chosen=("${ways[@]}")
        for way in "${chosen[@]}"; do
            case_is_right "$name" "${way% *}" "${way#* }"
        done
    done
}

# Stock flang cannot compile two of those left out, and in the third it maps an undefined descriptor.
@test "stock flang's objects give the right answers too, after a link or a retrofit" {
    names=$(list_cases | grep -vxE 'component|list|absent')
    [[ -n ${FULL:-} ]] || names='inherited_allocatable external_kernel_unlimited history lookalike'
    for name in $names; do
        for level in ${FULL:+0} 2; do
            # shellcheck disable=SC2046 # there may be no flags
            flang -O"$level" -w -fopenmp -fopenmp-version=52 $(told_by "$name" FLAGS) "$CPU" -c "$name.f90"
            link_openmp "$CPU" "$name.o" -fuse-ld=fatweld -o linked
            link_openmp "$CPU" "$name.o" -fuse-ld=lld -o retrofitted
            fatweld retrofit retrofitted
            is_right "$name" "$(./linked 2>&1)"
            is_right "$name" "$(./retrofitted 2>&1)"
        done
    done
}

@test "generated graphs of objects print what they do without OpenMP, and leave nothing on the GPU" {
    needs python3 jq ptxas nvdisasm device-runtime
    run -0 "$ROOT/tests/programs/compare" 1 "$([[ -n ${FULL:-} ]] && echo 500 || echo 10)" --graphs --gpu
    contains "$output" " agree, 0 differ"
}

@test "sections with variable bounds and arrays with gaps are right, with or without the launcher" {
    answer='3 13 7 3 3 3 23 3 1 2 12 4'
    fatweld-flang -fopenmp "$CPU" -I"$OBJECTS" "$FIXTURES/maps/sections.f90" "$OBJECTS/types.o"
    same "$(./a.out 2>&1 | xargs)" "$answer"
    link_openmp "$CPU" -fuse-ld=fatweld "$FIXTURES"/maps/{types,sections}.f90
    same "$(./a.out 2>&1 | xargs)" "$answer"
}

@test "libraries, C that is opened later and two devices share one object, whichever file comes first" {
    link=(link_openmp "$CPU" -fPIC "-Wl,-rpath,$PWD")
    "${link[@]}" -shared -fuse-ld=fatweld "$FIXTURES"/maps/{types,keeper}.f90 -o libkeeper.so
    "${link[@]}" -shared -fuse-ld=lld "$FIXTURES/maps/doubler.f90" -o libdoubler.so
    clang -fPIC -fopenmp "$CPU" -c "$FIXTURES"/maps/stranger.c
    "${link[@]}" -shared -fuse-ld=lld stranger.o -o libstranger.so
    clang -fPIC -c "$FIXTURES/maps/open_stranger.c"
    flang -fopenmp -fopenmp-version=52 -w "$CPU" -c "$FIXTURES/maps/sharer.f90" 2>/dev/null
    for linker in lld fatweld; do
        "${link[@]}" -fuse-ld=$linker sharer.o open_stranger.o -L. -lkeeper -ldoubler
        same "$(./a.out 2>&1 | xargs)" '115 1 T 1115 F 2'
        fatweld retrofit libdoubler.so
    done
}

@test "memory stays flat, however an object is used" {
    clang -c "$FIXTURES/maps/use_objects.c"
    fatweld-flang -O2 -fopenmp "$CPU" use_objects.o "$OBJECTS"/{types,shapes_of_use}.o
    silently ./a.out 1 "$([[ -n ${FULL:-} ]] && echo 100000 || echo 2000)"
}

# libomptarget is not instrumented, so the threads are plain ones, whose ordering the sanitizer sees.
@test "threads that map objects race on nothing in the runtime" {
    mkdir instrumented
    cp -a "$BUILD"/{bin,lib,libexec,share} instrumented
    gcc -std=gnu17 -D_GNU_SOURCE -I"$ROOT/src" -O1 -g -fPIC -fvisibility=hidden -fno-strict-aliasing -fsanitize=thread \
        -c "$ROOT"/src/runtime/maps/*.c
    ld -r ./*.o -o "instrumented/lib/fatweld/$(uname -m)/maps.o"
    gcc -fsanitize=thread -c "$FIXTURES/maps/use_objects.c"
    instrumented/bin/fatweld-flang -O2 -fopenmp "$CPU" "$(gcc -print-file-name=libtsan.so)" use_objects.o \
        "$OBJECTS"/{types,shapes_of_use}.o
    contains "$(nm a.out)" __tsan_atomic64_fetch_add
    TSAN_OPTIONS=ignore_noninstrumented_modules=1 silently setarch -R ./a.out 4 100
}

@test "an entry makes a few calls of the driver, and a launch copies nothing, however many objects" {
    needs jq ptxas nvdisasm device-runtime
    fatweld-flang -O2 -fopenmp --offload-arch=sm_90 "$CASES/maps/scale.f90"
    count_calls() {
        SIMULATOR_COUNTS=counts.json on_simulator ./a.out "$@" >/dev/null
        jq '[.driver_calls_by_kind | to_entries[] | select(.key | test("cuMem(Alloc|cpy)")).value] | add' counts.json
    }
    for mode in holders base flat; do
        (($(count_calls $mode 20000 3) <= $(count_calls $mode 2 3) + 4))
        count_calls $mode 20000 3
        before=$(jq .bytes_to_device counts.json)
        count_calls $mode 20000 13
        (($(jq .bytes_to_device counts.json) - before <= 10 * 64))
    done
}
