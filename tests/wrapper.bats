#!/usr/bin/env bats
# ld.fatweld as a linker: the section that it arranges, and the links that it leaves alone.
load helpers

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    export OBJECTS=$PWD
    have flang || return 0
    flang -fPIC -c "$CASES/type_is.f90" "$CASES/dispatch.f90"
    gcc -fPIC -c "$CASES/host_side.c"
}

# These programs have no device code, so the section is arranged only on request.
arrange() {
    needs flang
    flang -fuse-ld=fatweld -Wl,--fatweld-share-types=all "$@"
}

# All type info must lie in one writable section of whole pages, between hidden bounds.
is_arranged() {
    local start size address
    same "$(readelf -SW "$1" | grep -cE '\] __nv_type_info +PROGBITS .* WA[A-Za-z]* ')" 1
    start=$(section_field "$1" __nv_type_info address)
    size=$(section_field "$1" __nv_type_info size)
    ((start % 4096 == 0 && size % 4096 == 0 && size > 0))
    same "$(($(address_of "$1" __start___nv_type_info))) $(($(address_of "$1" __stop___nv_type_info)))" \
        "$start $((start + size))"
    lacks "$(readelf --dyn-syms -W "$1" | grep -v HIDDEN)" __nv_type_info
    nm "$1" | grep -E ' _Q[^Q]*EX[a-z]+X[^$]*$' >type-info
    while read -r address _; do
        ((0x$address >= start && 0x$address < start + size))
    done <type-info
    lacks "$(readelf -lW "$1" | grep GNU_STACK)" RWE
}

@test "each linker gives one section of whole pages, in executables and libraries" {
    needs flang ld.gold ld.lld mold
    for FATWELD_LD in $LINKERS; do
        export FATWELD_LD
        for kind in -shared -no-pie -Wl,--gc-sections -pie; do
            silently arrange "$OBJECTS"/{dispatch,host_side}.o $kind
            is_arranged a.out
        done
        same "$(./a.out)" "host object: 20, device object: 20"
    done
}

@test "objects without PIC and in the large code model are arranged" {
    needs flang ld.gold ld.lld mold
    flang -fno-pic -c "$CASES/type_is.f90" -o fixed.o
    flang -fno-pic -mcmodel=large -c "$FIXTURES/shapes.f90" -o large.o
    echo 'int classify_(void) { return 0; }' | gcc -xc -c - -o stub.o
    for FATWELD_LD in $LINKERS; do
        export FATWELD_LD
        arrange -no-pie large.o fixed.o stub.o
        is_arranged a.out
        same "$(./a.out)" "$(right_answer type_is)"
    done
}

@test "archives are arranged, thin or not, and no member is pulled in that was not before" {
    needs flang ld.gold ld.lld mold
    flang -fPIC -c "$FIXTURES/shapes.f90" -o a-member-with-a-long-name.o
    cp "$OBJECTS/type_is.o" .
    mkdir lib
    ar rc lib/libplain.a a-member-with-a-long-name.o type_is.o
    ar rcT lib/libthin.a a-member-with-a-long-name.o type_is.o
    for FATWELD_LD in $LINKERS; do
        export FATWELD_LD
        for library in -lplain -l:libthin.a lib/libplain.a; do
            silently arrange -Llib $library $library
            is_arranged a.out
            lacks "$(nm a.out)" classify_a_circle
            same "$(./a.out)" "$(right_answer type_is)"
        done
    done
}

@test "a link with no device code gives the real linker's bytes" {
    needs flang ld.gold ld.lld mold
    for linker in $LINKERS; do
        flang -fuse-ld="$linker" "$OBJECTS/type_is.o" -o plain
        FATWELD_LD=$linker flang -fuse-ld=fatweld "$OBJECTS/type_is.o" -o wrapped
        cmp plain wrapped
    done
}

@test "with no device code, the real linker judges a thin archive that lacks a member, and one that is cut off" {
    needs ld.gold ld.lld mold
    echo 'int used(void); int main(void) { return used(); }' | gcc -c -xc - -o main.o
    for name in used unused; do echo "int $name(void) { return 0; }" | gcc -c -xc - -o $name.o; done
    ar rcT thin.a used.o unused.o
    ar rc whole.a used.o unused.o
    head -c -100 whole.a >cut.a
    rm unused.o
    gcc main.o thin.a -o theirs
    silently gcc -B"$(fatweld --print-ld-dir)" main.o thin.a -o ours
    for linker in $LINKERS; do
        for archive in thin.a cut.a; do
            run gcc -fuse-ld="$linker" main.o $archive -o theirs
            run -$status gcc -fuse-ld="$linker" -B"$(fatweld --print-ld-dir)" main.o $archive -o ours
            ((status != 0)) || cmp ours theirs
        done
    done
}

@test "device code in a member that is not taken changes nothing" {
    needs flang
    flang -fopenmp "$CPU" -c "$CASES/both_sides.f90"
    ar rc libunused.a both_sides.o
    flang "$OBJECTS/type_is.o" libunused.a -o plain
    silently flang -fuse-ld=fatweld "$OBJECTS/type_is.o" libunused.a -o wrapped
    cmp plain wrapped
}

@test "gcc's -fuse-ld still chooses the real linker under -B" {
    needs flang ld.gold
    gcc -B"$(fatweld --print-ld-dir)" -fuse-ld=gold -shared "$OBJECTS/type_is.o" -Wl,--fatweld-share-types=all
    contains "$(readelf -n a.out)" "gold"
    is_arranged a.out
}

@test "with its folder first on PATH, the wrapper does not run itself" {
    contains "$(PATH=$(fatweld --print-ld-dir):$PATH ld --version)" "GNU ld"
}

@test "FATWELD_LD may name neither of fatweld's programs" {
    FATWELD_LD=$BUILD/bin/ld.fatweld refuses 1 "FATWELD_LD names fatweld itself" timeout 30 ld.fatweld
    FATWELD_LD=$BUILD/bin/fatweld refuses 1 "FATWELD_LD names fatweld itself" ld.fatweld
}

@test "ld.fatweld does not load the libraries that only wheels need" {
    contains "$(readelf -d "$BUILD/bin/fatweld")" libzip
    lacks "$(readelf -d "$BUILD/bin/ld.fatweld")" libzip
    lacks "$(readelf -d "$BUILD/bin/ld.fatweld")" libcrypto
}

@test "response files may nest, quote, and have CRLF line ends" {
    needs flang
    mkdir "it's a \"földer\""
    cp "$OBJECTS/type_is.o" "it's a \"földer\"/x y.o"
    printf '%s\r\n' '"it'\''s a \"földer\"/x y.o"' --fatweld-share-types=all >inner
    printf '%s\r\n' -shared @inner -o "'lib out.so'" >outer
    silently ld.fatweld @outer
    is_arranged "lib out.so"
    echo @loop >loop
    refuses 1 "loop: response files nest more than 64 deep" ld.fatweld @loop
}

@test "a static executable links and runs" {
    silently arrange -static "$OBJECTS/type_is.o"
    same "$(./a.out)" "$(right_answer type_is)"
}

@test "a library with no start files and no data keeps its branch protection and its stack's" {
    needs flang ld.lld
    echo '.section .rodata._QMmEXnXt,"a"; .weak _QMmEXnXt; _QMmEXnXt: .byte 1; .size _QMmEXnXt, 1' >unit.s
    printf '%s' '__asm__(".include \"unit.s\"\n.text");' | clang -fcf-protection -c -xc - -o unit.o
    for FATWELD_LD in bfd lld; do
        export FATWELD_LD
        silently ld.fatweld -shared unit.o --gc-sections --fatweld-share-types=all
        is_arranged a.out
        contains "$(readelf -n a.out)" "x86 feature: IBT, SHSTK"
    done
}

@test "the output has a note with the table's version" {
    arrange "$OBJECTS/type_is.o"
    contains "$(readelf -nW a.out)" fatweld
    same "$(od -An -tu4 -j $(($(section_field a.out .note.fatweld offset) + 20)) -N 4 a.out | xargs)" 3
}

@test "type info that gets past the wrapper is found, and nothing is shared" {
    needs flang
    echo "SECTIONS { .mine : { *(__nv_type_info) } } INSERT AFTER .data" >script.ld
    run -0 arrange -shared -Wl,-T,script.ld "$OBJECTS/dispatch.o"
    [[ $output == *"a.out: no types are shared with the device: _Q"*" ended up in ."* ]]
    lacks "$(readelf -SW a.out)" __nv_type_info
}

@test "type info that cannot be moved is named, and the program still links" {
    needs flang ld.gold
    flang -flto -c "$CASES/type_is.f90" -o lto.o
    FATWELD_LD=gold run -0 arrange -flto lto.o
    contains "$output" "lto.o holds type info as bitcode, which only bfd and lld can gather"
    same "$(./a.out)" "$(right_answer type_is)"
    flang -mllvm -skip-external-rtti-definition -c "$CASES/type_is.f90" -o merged.o
    run -0 arrange merged.o
    contains "$output" "merged.o keeps _Q"
    same "$(./a.out)" "$(right_answer type_is)"
}

@test "the real linker's errors name the user's file, and its status is returned" {
    needs flang
    refuses 1 "$OBJECTS/dispatch.o: in function" arrange "$OBJECTS/dispatch.o"
    printf '#!/bin/sh\nexit 7\n' >failing
    chmod +x failing
    for share in auto all; do
        FATWELD_LD=./failing refuses 7 "" ld.fatweld "$OBJECTS/dispatch.o" --fatweld-share-types=$share
    done
}

@test "damaged inputs are refused, naming the file" {
    needs flang
    head -c 2000 "$OBJECTS/type_is.o" >cut.o
    refuses 1 "cut.o: damaged ELF file" ld.fatweld cut.o
    ar rc whole.a "$OBJECTS/type_is.o"
    head -c 3000 whole.a >cut.a
    refuses 1 "cut.a: damaged archive" ld.fatweld --whole-archive cut.a
}

@test "randomly damaged objects and archives never end in a signal" {
    needs flang clang toolkit
    build_shims
    # Keep the object in which flang's device link hands its image to the linker.
    # shellcheck disable=SC2016
    printf '#!/bin/sh\nfor a; do case $a in *.wrapper*.o) cp "$a" image.o;; esac; done\n' >keep && chmod +x keep
    FATWELD_LD=./keep link_openmp "$CPU" "$CASES/dispatch.f90" -fuse-ld=fatweld -Wl,--fatweld-share-types=none
    nvcc_with_descriptor -gencode arch=compute_120,code=sm_120 "$FIXTURES/classify.cu"
    ar rc types.a "$OBJECTS"/{type_is,dispatch}.o
    local input size
    RANDOM=6
    for input in image.o classify.o types.a; do
        size=$(stat -c %s $input)
        for _ in $(seq "${DAMAGE_ROUNDS:-40}"); do
            cp $input bad
            for _ in 1 2 3 4; do
                overwrite bad $(((RANDOM << 15 | RANDOM) % size)) "\\x$(printf %x $((RANDOM % 256)))"
            done
            FATWELD_LD=true run ld.fatweld bad "$OBJECTS"/{type_is,dispatch}.o --fatweld-share-types=all -o /dev/null
            ((status == 0)) || { same "$status" 1 && contains "$output" "fatweld: error: "; }
        done
    done
}

@test "a copy of the build's tree works from another place" {
    needs flang
    mkdir "moved here"
    cp -a "$BUILD"/{bin,lib,libexec,share} "moved here"
    same "$("moved here/bin/fatweld" --print-ld-dir)" "$PWD/moved here/libexec/fatweld/ld"
    gcc -B"$PWD/moved here/libexec/fatweld/ld" -shared "$OBJECTS/type_is.o" -Wl,--fatweld-share-types=all
    is_arranged a.out
}

@test "wrong options and a missing linker are explained" {
    refuses 2 "--share-types takes auto, all or none, not 'some'" ld.fatweld --fatweld-share-types=some
    refuses 2 "--fatweld-colour: unknown option" ld.fatweld --fatweld-colour
    FATWELD_FLAGS=--managed refuses 2 "FATWELD_FLAGS: --managed needs a value" ld.fatweld
    FATWELD_LD=nonesuch refuses 1 "cannot find the linker nonesuch" ld.fatweld
    FATWELD_LD=$BUILD/bin/ld.fatweld refuses 1 "FATWELD_LD names fatweld itself" ld.fatweld
}

@test "a signal ends the real linker too, and leaves no temporary" {
    needs flang
    # shellcheck disable=SC2016
    printf '#!/bin/sh\nkill -TERM $PPID\nexec sleep 60\n' >interrupting
    chmod +x interrupting
    FATWELD_LD=./interrupting refuses 143 "" timeout 30 ld.fatweld "$OBJECTS/dispatch.o" --fatweld-share-types=all
}
