#!/usr/bin/env bats
# Link lines of every kind. Each must find the kernel's object, however it is named, and patch it.
load helpers

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    export OBJECTS=$PWD
    have flang clang toolkit || return 0
    build_standins
    flang -fPIC -c "$FIXTURES"/{shapes,main}.f90
    nvcc_with_descriptor -gencode arch=compute_90,code=sm_90 "$FIXTURES/classify.cu"
    ar rc libkernel.a classify.o
    ar rc libshapes.a shapes.o
}

setup() {
    enter_test_folder
    have flang clang toolkit || skip "needs flang clang toolkit"
    cp "$OBJECTS"/*.[oa] .
}

weld() {
    g++ -B"$(fatweld --print-ld-dir)" "$@" "$LLVM_DIR"/lib/clang/22/lib/*/libflang_rt.runtime.a -L"$CUDART" -lcudart -Wl,-rpath,"$CUDART"
}

is_bound() {
    rm -f calls.log
    contains "$(FATWELD_LOG=1 ./a.out 2>&1)" \
        "sm_90 cubin: patched _QMshapesEXdtXcircle to"
    grep -Fx "$(registration_of a.out)" calls.log
}

# usage: links_with LINKERS ARG...
links_with() {
    for linker in $1; do
        echo "$linker: ${*:2}"
        FATWELD_LD=$linker silently weld "${@:2}"
        is_bound
    done
}

# GNU ld gathers type info by a script and gold by renaming, so the two cover both ways.
links() {
    links_with "bfd gold" "$@"
}

@test "-l, -l:name, -Bstatic and --sysroot" {
    echo 'int classify_(void) { return 7; }' | gcc -shared -fPIC -xc - -o libkernel.so
    links main.o shapes.o -L. -l:libkernel.a
    links main.o shapes.o -L. -Wl,-Bstatic -lkernel -Wl,-Bdynamic
    weld main.o shapes.o -L. -lkernel -Wl,-rpath,"$PWD"
    lacks "$(readelf -SW a.out)" __nv_type_info
    mkdir -p root/lib
    mv libkernel.a root/lib/libinside.a
    links_with lld main.o shapes.o -Wl,--sysroot="$PWD/root",-L=/lib -linside
}

@test "a library for another machine is passed over, and GNU ld's own folders are searched" {
    mkdir -p other root/usr/local/lib
    echo 'int classify_(void) { return 7; }' | gcc -m32 -c -xc - -o narrow.o
    ar rc other/libkernel.a narrow.o
    run -0 weld main.o shapes.o -Lother -L. -lkernel
    is_bound
    mv libkernel.a root/usr/local/lib
    ln -s /lib /lib64 root
    ln -s /usr/lib root/usr
    links_with bfd main.o shapes.o -Wl,--sysroot="$PWD/root" -lkernel
}

@test "groups, --whole-archive, and an archive named twice or before its user" {
    links main.o -Wl,--start-group libkernel.a libshapes.a -Wl,--end-group
    links -Wl,--whole-archive libkernel.a libshapes.a -Wl,--no-whole-archive main.o
    links main.o libkernel.a libshapes.a libkernel.a
    links_with "lld mold" libkernel.a libshapes.a main.o
    links_with lld main.o -Wl,--start-lib classify.o shapes.o -Wl,--end-lib
    # GNU ld does not go back, and the wrapper must not make it.
    refuses 1 "libshapes.a(shapes.o): in function" weld main.o libkernel.a libshapes.a -o failed
}

@test "thin archives, and two members of one name" {
    mkdir one two thin
    cp classify.o one/unit.o
    cp shapes.o two/unit.o
    ar qc libtwins.a one/unit.o two/unit.o
    ar rcT thin/libthin.a one/unit.o two/unit.o
    links_with "$LINKERS" main.o libtwins.a
    links_with "$LINKERS" main.o thin/libthin.a
}

@test "linker scripts as inputs, nested, and through -T" {
    mkdir 'sub dir'
    mv libkernel.a 'sub dir/the kernel.a'
    printf '/* Not INPUT(this). */\r\nGROUP ( inner.ld -lshapes AS_NEEDED ( -lm ) )\r\n' >libouter.so
    echo "INPUT(\"$PWD/sub dir/the kernel.a\")" >inner.ld
    links_with "bfd gold lld" main.o -L. -louter
    echo 'INPUT(shapes.o classify.o) SECTIONS { .mine : { *(.mine) } } INSERT AFTER .data' >main.ld
    links_with "bfd lld" main.o -Wl,-T,main.ld
    echo 'INPUT(loop.ld)' >loop.ld
    refuses 1 "linker scripts nest more than 16 deep" weld main.o loop.ld -o failed
}

@test "a script that picks out an input by its path still finds it" {
    mkdir sub
    mv shapes.o libkernel.a sub
    # usage: place PATTERN SYMBOL, which must then lie in .mine
    place() {
        echo "SECTIONS { .mine : { $1(.text*) } } INSERT AFTER .text" >mine.ld
        run -0 weld main.o sub/shapes.o sub/libkernel.a -Wl,-T,mine.ld
        contains "$(objdump -t -j .mine a.out)" "$2"
    }
    for FATWELD_LD in bfd lld; do
        export FATWELD_LD
        place sub/shapes.o classify_a_circle
        contains "$output" "mine.ld picks out sub/shapes.o by its path, and would miss fatweld's copy; write *shapes.o"
        place '*sub/libkernel.a:classify.o' classify_
        contains "$output" "write *libkernel.a"
        place '*shapes.o' classify_a_circle
        same "$output" ""
        is_bound
    done
}

@test "-r followed by a final link" {
    for linker in bfd lld; do
        FATWELD_LD=$linker ld.fatweld -r shapes.o libkernel.a -o part.o
        links_with "$linker" main.o part.o
    done
}

@test "version scripts, ICF, and the large code model" {
    echo 'V1 { global: classify_a_circle; local: *; };' >exports.map
    for FATWELD_LD in $LINKERS; do
        export FATWELD_LD
        silently weld -shared shapes.o classify.o -Wl,--version-script=exports.map,--no-undefined -o libhidden.so
        same "$(nm -D --defined-only libhidden.so | grep -v ' A ' | cut -d' ' -f3)" classify_a_circle@@V1
        fatweld check libhidden.so
    done
    links_with "gold lld mold" main.o shapes.o classify.o -Wl,--icf=all,--gc-sections
    flang -mcmodel=large -fPIC -c "$FIXTURES/shapes.f90"
    links_with "$LINKERS" main.o shapes.o classify.o
}

@test "host LTO shares types with GNU ld and lld, also when stripped, and names what it cannot reach" {
    flang -O2 -flto -fPIC -c "$FIXTURES"/{shapes,main}.f90
    lto() { flang -O2 -flto -fuse-ld=fatweld main.o shapes.o "$@" -L"$CUDART" -lcudart -Wl,-rpath,"$CUDART" -lstdc++; }
    for FATWELD_LD in bfd lld; do
        export FATWELD_LD
        silently lto classify.o
        is_bound
        silently lto classify.o -Wl,-s
        is_bound
    done
    clang++ -flto -fPIC -DDEVICE_HAS_COPY --offload-arch=sm_90 --cuda-path="$CUDA_DIR" -Wno-unknown-cuda-version -c "$FIXTURES/classify.cu" -o hidden.o
    run -0 lto hidden.o
    contains "$output" "hidden.o: its device code is inside bitcode for link-time optimisation"
    build_shims
    link_openmp "$CPU" -O2 -flto "$CASES/both_sides.f90" -fuse-ld=fatweld
    same "$(./a.out)" "$(right_answer both_sides)"
}

@test "maps, traces and dependency files name the user's files, and the same inputs give the same bytes" {
    mkdir 'a b'
    ar rcT 'a b/libthin.a' classify.o
    export TMPDIR="$PWD/tmp/c d"
    mkdir "$TMPDIR"
    for FATWELD_LD in $LINKERS; do
        export FATWELD_LD
        for round in 1 2; do
            weld main.o shapes.o 'a b/libthin.a' -Wl,-Map=map,--trace,--dependency-file=deps >trace
            cat a.out map deps >all$round
        done
        cmp all1 all2
        lacks "$(cat map trace deps)" "c d"
        contains "$(<map)" "a b/libthin.a"
        contains "$(<trace)" shapes.o
        contains "$(<deps)" 'a\ b/libthin.a a\ b/../classify.o'
        printf '\na.out:\n\tfalse\n' | cat deps - | make -q -f - a.out
    done
}

@test "a link with a 2.1 GiB fatbin runs" {
    # One entry of an unknown kind, whose bytes are a hole in the object.
    local size=$((2150 << 20)) index
    printf '.section .nv_fatbin,"a"\n.balign 8\nhuge: .long 0xBA55ED50, 0x100001\n.quad %d\n.long 0x1014000, 64\n.quad %d\n.zero 48\n' \
        $((size - 16)) $((size - 80)) | gcc -c -Wa,--noexecstack -xassembler - -o huge.o
    dd if=huge.o of=huge.o bs=1 skip="$(section_field huge.o .nv_fatbin offset)" seek=4096 count=80 conv=notrunc status=none
    index=$(readelf -SW huge.o | sed -n 's/^ *\[ *\([0-9]*\)\] .nv_fatbin.*/\1/p')
    overwrite huge.o $(($(readelf -h huge.o | awk '/Start of section headers/ { print $5 }') + 64 * index + 24)) \
        '\0\x10\0\0\0\0\0\0\0\0\x60\x86\0\0\0\0'
    truncate -s $((4096 + size)) huge.o
    if [[ -n ${FULL:-} ]]; then
        refuses 1 "relocation" g++ -fuse-ld=lld main.o shapes.o classify.o huge.o -Wl,--unresolved-symbols=ignore-all
        for linker in bfd gold; do
            FATWELD_LD=$linker weld main.o shapes.o classify.o huge.o
            is_bound
        done
        FATWELD_LD=mold run -0 weld main.o shapes.o classify.o huge.o
        contains "$output" "for which mold gives up RELRO"
        is_bound
        FATWELD_LD=gold run -1 weld main.o shapes.o classify.o huge.o -no-pie
        contains "$output" "cannot place it last without -pie"
    fi
    FATWELD_LD=lld run -0 weld main.o shapes.o classify.o huge.o -Wl,--build-id=none
    contains "$output" "huge.o: sm_0 entry of kind 0x4000: any types in it stay private to the device"
    is_bound
    (($(section_field a.out .nv_fatbin size) > size))
    rm a.out
}
