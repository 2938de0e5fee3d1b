#!/usr/bin/env bats
# What other versions made: programs from Debian's flang 19, objects from a flang that makes its own
# slots, and files that fatweld's earlier releases processed.
load helpers
load libraries

FIRST_RELEASE=f038d81 SECOND_RELEASE=a2246a8

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    have flang clang || return 0
    build_shims
    git -C "$ROOT" cat-file -e $FIRST_RELEASE 2>/dev/null || return 0
    build_release $FIRST_RELEASE CFLAGS=-O0
    build_release $SECOND_RELEASE CFLAGS=-O0
    export RELEASES=$PWD
}

needs_history() {
    [[ -n ${RELEASES:-} ]] || skip "needs flang, clang and the project's history"
}

with_first() {
    needs_history
    PATH=$RELEASES/$FIRST_RELEASE/build/bin:$PATH "$@"
}

with_second() {
    needs_history
    PATH=$RELEASES/$SECOND_RELEASE/build/bin:$PATH "$@"
}

link_with_flang_19() {
    needs clang flang-new-19 llvm-19-runtime
    PATH=/usr/lib/llvm-19/bin:$PATH LIBRARY_PATH=$LLVM_19_RUNTIME flang-new-19 -O2 -fopenmp \
        -fopenmp-targets=x86_64-pc-linux-gnu -Wl,--device-linker="$SHIMS/device_shim.o" \
        -L"$LLVM_19_RUNTIME" -Wl,-rpath,/usr/lib/llvm-19/lib "$@"
}

@test "flang 19's programs link without a warning, and get whole objects" {
    needs clang flang-new-19 llvm-19-runtime
    silently link_with_flang_19 "$FIXTURES/maps/for_flang_19.f90" -fuse-ld=fatweld
    same "$(./a.out)" " 42"
    fatweld check a.out
}

@test "flang 19's stripped programs are recognised and retrofitted" {
    link_with_flang_19 "$FIXTURES/maps/for_flang_19.f90" -Wl,-s
    same "$(./a.out)" " -1"
    run -1 fatweld check a.out
    contains "$output" "m::circle, m::shape are split between host and device"
    retrofit a.out a.out
    same "$(./a.out)" " 42"
}

@test "the companions of a compiler's own slots are not taken for descriptors" {
    needs flang clang
    slot=_QMshapesEXdtXcircleXhostaddr0123456789abcdef
    cat >companions.s <<END
.section __nv_managed_data__, "aw"
.globl $slot.managed.ptr, ${slot}XmanagedXptr
$slot.managed.ptr: .quad 0
${slot}XmanagedXptr: .quad 0
.size $slot.managed.ptr, 8
.size ${slot}XmanagedXptr, 8
.section .note.GNU-stack, "", @progbits
END
    clang -c companions.s
    silently link_openmp "$CPU" "$CASES/type_is.f90" companions.o -fuse-ld=fatweld
    same "$(./a.out)" "$(right_answer type_is)"
    (($(section_field a.out __nv_managed_data__ size) == 16))
    fatweld check a.out
}

@test "a file from the first release still opens, check says what it lacks, and retrofit adds that" {
    with_first flang -O2 -fopenmp "$CPU" -c "$CASES"/objects/{extension_data,parallel_data}.f90
    with_first link_openmp "$CPU" parallel_data.o -fuse-ld=fatweld -o linked
    with_first link_openmp "$CPU" extension_data.o -Wl,-s -o retrofitted
    with_first fatweld retrofit retrofitted
    for file in linked retrofitted; do
        contains "$(fatweld inspect --json $file)" '"processed"'
        run -1 fatweld check $file
        contains "$output" "its declared type's components; run fatweld retrofit on it"
        retrofit $file $file
        fatweld check $file
        strip $file
    done
    same "$(./linked)" "$(right_answer parallel_data)"
    same "$(./retrofitted)" " 42"
}

@test "objects from the first release's launcher link with today's, and its program is upgraded" {
    zoo=("$FIXTURES"/zoo/{animals,dogs,puppies,zoo}.f90)
    with_first fatweld compile flang -O2 -fopenmp "$CPU" -c "${zoo[@]}"
    with_first link_openmp "$CPU" {animals,dogs,puppies,zoo}.o -fuse-ld=fatweld -o old
    retrofit old upgraded
    fatweld check upgraded
    fatweld compile flang -O2 -fopenmp "$CPU" -c "$FIXTURES/zoo/dogs.f90"
    silently link_openmp "$CPU" {animals,dogs,puppies,zoo}.o -fuse-ld=fatweld -o mixed
    for file in old upgraded mixed; do
        same "$(./$file)" "$(right_answer zoo)"
    done
}

@test "a program from that launcher and the stock linker is retrofitted, if it has its names" {
    with_first fatweld compile flang -O2 -fopenmp "$CPU" -c "$CASES/dispatch.f90"
    link_openmp "$CPU" dispatch.o -o bypassed
    strip bypassed -o stripped
    run -1 fatweld check bypassed
    retrofit bypassed cured
    same "$(./cured)" "$(right_answer dispatch)"
    fatweld check cured
    # Without names, the host's procedures cannot be paired with the device's.
    run -0 fatweld retrofit stripped
    contains "$output" "its type-bound calls cannot be translated, as the host's procedures have lost their names"
    same "$(./stripped)" "$(./bypassed)"
}

@test "programs built against the first release's header run on today's library" {
    needs flang clang
    with_first link_openmp "$CPU" "$CASES/type_is.f90" -o stock
    old=$RELEASES/$FIRST_RELEASE
    # Linked with that release's library, so that they ask for its symbol versions.
    for source in "$old/examples/ship.c" "$FIXTURES/first_release_caller.c"; do
        build_with_libfatweld -I"$old/include" -L"$old/build/lib" "$source" -o "$(basename "$source" .c)"
    done
    contains "$(ldd ship)" "$BUILD/lib/libfatweld.so.0"
    run -0 ./ship stock shipped sm_90
    contains "$output" "now shares shapes::circle"
    same "$(./shipped)" "$(right_answer type_is)"
    run -0 ./first_release_caller stock retrofitted extracted
    same "$output" "retrofitted: now shares shapes::circle, shapes::shape with the device"$'\n0 0 0 0 0'
    same "$(./retrofitted)" "$(right_answer type_is)"
    [[ -s $(echo extracted/*) ]]
}

@test "what the first release packaged is read and packaged again, and its findings are a baseline" {
    needs toolkit cuobjdump
    BALLAST=30000 library_with original.so "$CUDA_DIR" sm_{75,80,90}.cubin sm_90.ptx
    for codec in zstd lz4; do
        with_first fatweld package original.so -o $codec.so --gpu sm_80,sm_90 --compress $codec
        (($(stat -c %s $codec.so) < $(stat -c %s original.so)))
        fatweld check $codec.so --gpu sm_80,sm_90
        fatweld extract $codec.so -o out
        cmp out/$codec.so.2.sm_90.cubin unit.fatbin.sm_90.cubin
        package $codec.so newest.so --gpu sm_90
        same "$(entries newest.so)" sm_90.cubin
    done
    with_first exits_0_or_1 fatweld check zstd.so --gpu sm_75 --json >old.json
    run -1 fatweld check zstd.so --gpu sm_75
    fatweld check zstd.so --gpu sm_75 --baseline old.json
}

@test "a retrofit upgrades a file in format 2, and an old library shares a new program's objects" {
    answer() { sed -n 's/^! Right output: //p' "$CASES/maps/$1.f90"; }
    flang -O2 -fopenmp "$CPU" -c "$CASES"/maps/{interior_view,freed_on_host}.f90
    with_second link_openmp "$CPU" interior_view.o -fuse-ld=fatweld -o interior_view
    link_openmp "$CPU" freed_on_host.o -fuse-ld=lld -Wl,-s -o freed_on_host
    with_second fatweld retrofit freed_on_host
    for name in interior_view freed_on_host; do
        [[ $(./$name | xargs) != "$(answer $name)" ]]
        fatweld check $name
        retrofit $name $name
        fatweld check $name
        strip $name
        same "$(./$name 2>&1 | xargs)" "$(answer $name)"
    done
    with_second link_openmp "$CPU" -fPIC -shared -fuse-ld=fatweld "$FIXTURES/maps/resident.f90" -o libresident.so
    link_openmp "$CPU" -fuse-ld=fatweld "$FIXTURES/maps/resident_user.f90" "$PWD/libresident.so"
    same "$(./a.out)" '5 F'
}

@test "objects from the second release's launcher link with today's on both devices, and its program is upgraded" {
    needs device-runtime ptxas nvlink nvdisasm
    zoo=("$FIXTURES"/zoo/{animals,dogs,puppies,zoo}.f90)
    with_second fatweld-flang -O2 -fopenmp "$CPU" -c "${zoo[@]}"
    with_second launch_and_link {animals,dogs,puppies,zoo}.o -o old
    retrofit old upgraded
    fatweld check upgraded
    fatweld-flang -O2 -fopenmp "$CPU" -c "$FIXTURES/zoo/dogs.f90"
    silently launch_and_link {animals,dogs,puppies,zoo}.o -o mixed
    for file in old upgraded mixed; do
        same "$(./$file)" "$(right_answer zoo)"
    done
    with_second fatweld-flang -O2 -fopenmp --offload-arch=sm_90 -c "${zoo[@]}"
    fatweld-flang -O2 -fopenmp --offload-arch=sm_90 -c "$FIXTURES/zoo/dogs.f90"
    silently fatweld-flang -fopenmp --offload-arch=sm_90 {animals,dogs,puppies,zoo}.o "$SHIMS/host_side.o" \
        -Xoffload-linker "$SHIMS/gpu_side.o"
    same "$(on_simulator ./a.out)" "$(right_answer zoo)"
}

@test "the second release's example, manual and header work with today's fatweld" {
    needs cmake
    needs_history
    old=$RELEASES/$SECOND_RELEASE
    ln -s "$old/examples" "$SHIMS/device_shim.o" .
    MAKEFLAGS='' bash -ec "$(grep '^FC=fatweld-flang' "$old/README.md")"
    flang -fopenmp "$CPU" -c "$old/tests/cases/type_is.f90"
    sed -n '3,10s/^\$ //p' "$old/docs/linking.md" >steps.sh
    same "$(LD_LIBRARY_PATH=$LLVM_DIR/lib bash -e steps.sh)" "$(grep -m 2 '^device sees' "$old/docs/linking.md")"
    link_openmp "$CPU" type_is.o -o stock
    build_with_libfatweld -I"$old/include" -L"$old/build/lib" examples/ship.c -o ship
    ./ship stock shipped sm_90
    same "$(./shipped)" "$(right_answer type_is)"
    help=$(for command in compile device retrofit package check inspect extract diff; do fatweld $command --help; done)
    for option in $(sed -n '/^## Options for finished/,/^## Environment/p' "$old/docs/reference.md" |
        grep -oE '`--[a-z-]+' | tr -d '`' | sort -u); do
        contains "$help" "$option"
    done
}
