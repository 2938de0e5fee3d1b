#!/usr/bin/env bats
# Linked files of awkward shapes, other tools before and after ours, and the file itself.
load helpers

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    export OBJECTS=$PWD
    have flang clang || return 0
    build_shims
    flang -g -fPIC -fopenmp "$CPU" -c "$CASES/type_is.f90"
    link_openmp "$CPU" type_is.o -o program
}

stock() {
    needs flang clang
    link_openmp "$CPU" "$OBJECTS/type_is.o" "$@"
}

copy_program() {
    needs flang clang
    cp "$OBJECTS/program" "$1"
}

is_right() {
    same "$("./$1")" "$(right_answer type_is)"
}

split_debug() {
    objcopy --only-keep-debug "$1" "$1.debug"
    strip "$1"
    objcopy --add-gnu-debuglink="$1.debug" "$1"
}

set_rpath() {
    patchelf --set-rpath "$LLVM_DIR/lib:/a/folder/with/a/name/so/long/that/it/cannot/fit/in/place" "$1"
}

# usage: survives FILE TOOL...
survives() {
    needs llvm-strip llvm-strip-14 eu-strip patchelf
    retrofit "$1" cured
    is_right cured
    for tool in strip llvm-strip llvm-strip-14 eu-strip split_debug "${@:2}"; do
        echo "$tool after us"
        cp cured after
        silently "$tool" after
        is_right after
    done
}

grew_by_the_runtime_and_at_most() {
    (($(stat -c %s cured) <= $(stat -c %s a.out) + $(stat -c %s "$BUILD/lib/fatweld/x86_64/injected.so") + $1))
}

@test "the result runs after each strip, a debug split and patchelf, before or after us" {
    needs ld.gold mold
    for flags in -pie -no-pie '-fuse-ld=gold -pie' '-fuse-ld=mold -pie'; do
        read -ra flags <<<"$flags"
        stock "${flags[@]}"
        survives a.out set_rpath
        for tool in strip llvm-strip split_debug set_rpath; do
            echo "$tool before us"
            cp a.out before
            "$tool" before
            retrofit before cured
            is_right cured
        done
    done
}

@test "with no slack after the program headers, they stay first and host addresses stay put" {
    copy_program a.out
    same "$(section_field a.out .interp offset)" $((64 + 56 * $(readelf -h a.out | awk '/Number of program/ { print $NF }')))
    retrofit a.out cured
    contains "$(readelf -h cured | tr -s ' ')" "Start of program headers: 64 "
    same "$(nm cured | grep -v __abi_tag)" "$(nm a.out | grep -v __abi_tag)"
    for section in .text .rodata .eh_frame .data.rel.ro .data; do
        cmp <(readelf -x $section a.out) <(readelf -x $section cured)
    done
    same "$(readelf -n cured | grep -a 'Build ID')" "$(readelf -n a.out | grep 'Build ID')"
    contains "$(readelf -D -sW cured)" dl_iterate_phdr
}

@test "program headers that were moved to the end come back" {
    copy_program a.out
    gcc "$FIXTURES/move_headers.c" -o move_headers
    ./move_headers a.out
    same "$(./a.out)" "device sees a circle: F"
    survives a.out set_rpath
}

@test "an offload section straight after the program headers moves" {
    needs ld.lld
    echo 'SECTIONS { .llvm.offloading : { *(.llvm.offloading) } } INSERT BEFORE .interp' >first.ld
    stock -fuse-ld=lld -Wl,-T,first.ld
    (($(section_field a.out .llvm.offloading offset) < 1024))
    survives a.out
    grew_by_the_runtime_and_at_most 32768
}

@test "code straight after the program headers is refused, unless the file can start lower" {
    needs ld.lld
    echo 'SECTIONS { .text : { *(.text*) } } INSERT BEFORE .interp' >first.ld
    stock -fuse-ld=lld -Wl,-T,first.ld -pie
    refuses 1 "a.out: there is no room for more program headers, as .text follows them" fatweld retrofit a.out
    stock -fuse-ld=lld -Wl,-T,first.ld -no-pie
    retrofit a.out cured
    is_right cured
    strip cured
    is_right cured
}

@test "segments aligned to 64 KiB and 2 MiB" {
    for size in 0x10000 0x200000; do
        stock -Wl,-z,max-page-size=$size,-z,common-page-size=$size
        survives a.out set_rpath
    done
}

@test "packed relative relocations, and the old kind of hash table" {
    stock -Wl,-z,pack-relative-relocs,--hash-style=both
    contains "$(readelf -d a.out)" RELR
    survives a.out set_rpath
    strip a.out
    retrofit a.out cured
    is_right cured
    stock -shared -Wl,--hash-style=sysv -o libstock.so
    retrofit libstock.so libcured.so
    gcc -L. -lcured -Wl,-rpath,"$PWD"
    is_right a.out
}

@test "a large .bss stays zero and takes no room in the file" {
    cat >large.c <<'END'
#include <stdlib.h>
char large[1500 << 20];
__attribute__((destructor)) static void look(void) { if (large[0] || large[sizeof large - 1]++) abort(); }
END
    gcc -fPIC -c large.c
    stock large.o -rdynamic
    survives a.out
    grew_by_the_runtime_and_at_most 160000
}

@test "a segment of nothing but .bss, at file offset 0, is not taken for the first" {
    gcc -fPIC -c -xc - -o aligned.o <<<'_Alignas(65536) char aligned[1 << 17];'
    stock aligned.o
    contains "$(readelf -lW a.out | grep LOAD | tail -n 1)" "LOAD           0x000000"
    survives a.out
}

@test "a private function with the name of one of the C library's is not taken for it" {
    echo '__attribute__((used)) static void mprotect(void) { __builtin_trap(); }' | gcc -fPIC -c -xc - -o private.o
    stock private.o
    fatweld retrofit a.out
    is_right a.out
}

@test "notes of mixed alignment all arrive" {
    needs ld.lld
    for alignment in 4 8; do
        printf '.section .note.n%s,"a",@note\n.balign %s\n.long 4,8,77\n.asciz "XYZ"\n.quad %s\n' $alignment $alignment $alignment
    done >notes.s
    gcc -c -Wa,--noexecstack notes.s
    for linker in bfd lld; do
        stock notes.o -fuse-ld=$linker
        survives a.out
        # With no section headers, readelf goes by the segments.
        llvm-objcopy --strip-sections cured bare
        same "$(readelf -nW bare | grep -aE 'XYZ|GNU' | sort)" "$(readelf -nW a.out | grep -E 'XYZ|GNU' | sort)"
        refuses 1 "bare: it has no section headers" fatweld retrofit bare
    done
}

@test "breakpoints and line tables still match, also in a debug file from before" {
    needs gdb
    copy_program a.out
    cp a.out split
    split_debug split
    fatweld retrofit split
    retrofit a.out cured
    cmp <(readelf -wL a.out) <(readelf -wL cured)
    for file in cured split; do
        run -0 gdb -q -batch -ex 'break type_is.f90:26' -ex run -ex 'print seen' ./$file
        contains "$output" "print '(a,l1)', 'device sees a circle: ', seen"
        contains "$output" "= .TRUE."
    done
}

@test "a debug-only file and a file with no device code are left alone, with a note" {
    needs eu-strip
    copy_program a.out
    objcopy --only-keep-debug a.out gnu.debug
    eu-strip -f elfutils.debug a.out
    cp /bin/true plain
    for file in gnu.debug elfutils.debug plain; do
        before=$(stat -c '%i %y' $file)
        run -0 fatweld retrofit $file
        contains "$output" "note: $file: left as it is: it h"
        same "$(stat -c '%i %y' $file)" "$before"
    done
    fatweld retrofit plain -o copy
    cmp plain copy
}

@test "mode, owner and extended attributes are kept, or their loss is reported" {
    needs setfattr
    copy_program a.out
    ((EUID != 0)) || chown 1234:5678 a.out
    chmod 2751 a.out
    setfattr -n user.origin -v 'built here' a.out
    cp -a a.out foreign
    before=$(stat -c '%a %u %g' a.out)
    fatweld retrofit a.out
    same "$(stat -c '%a %u %g' a.out) $(getfattr --only-values -n user.origin a.out)" "$before built here"
    ((EUID == 0)) || return 0
    run -0 setpriv --bounding-set -chown fatweld retrofit foreign
    contains "$output" "warning: foreign: cannot keep owner 1234 and group 5678"
    same "$(stat -c '%a %u' foreign)" "751 0"
}

@test "a symbolic link stays one, and other hard links keep the old contents" {
    copy_program real
    ln -s real link
    ln real twin
    run -0 fatweld retrofit link
    contains "$output" "warning: link: its other hard links keep the old contents"
    [[ -L link ]]
    is_right real
    cmp twin "$OBJECTS/program"
}

@test "a dry run says what it would do, and writes nothing" {
    copy_program a.out
    fatweld retrofit a.out -o cured
    refuses 0 "would write $(stat -c %s cured) bytes to a.out, which then shares shapes::circle" fatweld retrofit --dry-run a.out
    cmp a.out "$OBJECTS/program"
}

@test "a full disk, or a signal at any write, leaves the input whole" {
    needs strace
    copy_program a.out
    export ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0 # which cannot run under a tracer
    for call in ftruncate sendfile pwrite64 rename; do
        refuses 1 "a.out: cannot write: No space left on device" strace -o /dev/null -e inject=$call:error=ENOSPC fatweld retrofit a.out
        cmp a.out "$OBJECTS/program"
    done
    refuses 143 "" strace -o /dev/null -e inject=sendfile:signal=TERM fatweld retrofit a.out
    for write in 1 20 60; do
        run -137 strace -o /dev/null -e inject=pwrite64:signal=KILL:when=$write fatweld retrofit a.out
        cmp a.out "$OBJECTS/program"
    done
}

@test "a file over 4 GiB works" {
    copy_program a.out
    # Its section headers lie past 4 GiB, and so does all that is added. The rest is a hole.
    headers=$(readelf -h a.out | awk '/Start of section headers/ { print $5 }')
    dd if="$OBJECTS/program" of=a.out iflag=skip_bytes oflag=seek_bytes skip="$headers" seek=$((5 << 30)) conv=notrunc status=none
    overwrite a.out 40 '\0\0\0\x40\1'
    fatweld retrofit a.out
    (($(section_field a.out .fatweld.text offset) >= 5 << 30))
    is_right a.out
    fatweld check a.out
}

@test "a table from a newer fatweld is refused, and so is a damaged one" {
    copy_program a.out
    fatweld retrofit a.out
    note=$(section_field a.out .note.fatweld offset)
    cp a.out newer && overwrite newer $((note + 20)) '\x63'
    refuses 1 "newer: a newer fatweld made it, in format 99" fatweld check newer
    overwrite a.out $((note + 26)) '\x7f'
    refuses 1 "a.out: fatweld's table in it is damaged" fatweld retrofit a.out
}
