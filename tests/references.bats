#!/usr/bin/env bats
# A program's own references to a container, which must keep it where it is.
load helpers

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    export OBJECTS=$PWD
    have toolkit || return 0
    nvcc -gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=sm_90 -fatbin "$ROOT/tests/gpu/plain.cu" -o module.fatbin
    cat >containers.s <<END
.section .nv_fatbin,"a"
.balign 8
.incbin "$PWD/module.fatbin"
.globl second
second: .incbin "$PWD/module.fatbin"
.section .note.GNU-stack
END
}

# usage: stays RUNNER WAY OFFSET COMPILER FLAG...
stays() {
    echo "$*"
    "${@:4}" -O2 -DWAY="'$2'" -DOFFSET="$3" "$FIXTURES/read_container.c" "$OBJECTS/containers.s" -o whole
    run -0 fatweld package whole -o slim --gpu sm_90
    # A register may seem to hold the page on which the constants end and the first container starts.
    [[ $1 != on_arm ]] || output=${output/"understand: 1, 2"/"understand: 2"}
    contains "$output" "left alone, being referred to in a way that fatweld does not understand: 2"
    same "$("$1" ./slim)" "$("$1" ./whole)"
}

@test "x86-64 code that reaches into a container, in any code model, keeps it in place" {
    needs clang toolkit ld.gold ld.lld mold
    for compiler in gcc clang; do
        for model in small large; do
            stays env l 1000 $compiler -mcmodel=$model -fPIE -pie
            stays env a 1000 $compiler -mcmodel=$model -fPIE -pie
            stays env l 1000 $compiler -mcmodel=$model -fno-PIE -no-pie
            stays env a 4 $compiler -mcmodel=$model -fno-PIE -no-pie
        done
    done
    for linker in bfd gold lld mold; do
        stays env a 0 gcc -mcmodel=large -fPIE -pie -fuse-ld=$linker -Wl,-s,-z,now
    done
    stays env d 1000 gcc -fPIE -pie
    stays env d 4 gcc -fno-PIE -no-pie
}

@test "so does code that reads as other instructions from a wrong first byte" {
    needs toolkit
    for padding in 0 1; do
        # Each B0 B0 is a whole instruction, whichever of the two it starts at.
        printf '.globl main\nmain: .fill 600, 1, 0xb0\n.fill %s, 1, 0x90\nmov second+4000(%%rip), %%eax\nret\n' $padding >tricky.s
        gcc -Wa,--noexecstack tricky.s "$OBJECTS/containers.s" -o whole
        contains "$(fatweld package whole --gpu sm_90 2>&1)" "does not understand: 2"
    done
}

@test "so does code after data or padding that would put a reader out of step" {
    needs toolkit
    for trap in 'jmp 1f; .byte 0x48, 0xb8' 'ret; .byte 0' 'ret; .byte 0x06'; do
        printf '.globl main\nmain: %s\n1: mov second+4000(%%rip), %%eax\n.fill 20, 1, 0x90\nret\n' "$trap" >tricky.s
        gcc -Wa,--noexecstack tricky.s "$OBJECTS/containers.s" -o whole
        contains "$(fatweld package whole --gpu sm_90 2>&1)" "does not understand: 2"
    done
}

@test "so does AArch64 code" {
    needs clang toolkit aarch64-linux-gnu-gcc qemu-aarch64
    for way in l a; do
        stays on_arm $way 1000 aarch64-linux-gnu-gcc
        stays on_arm $way 1000 aarch64-linux-gnu-gcc -mcmodel=tiny
        stays on_arm $way 1000 clang --target="$ARM"
        stays on_arm $way 4 aarch64-linux-gnu-gcc -mcmodel=large -fno-PIE -no-pie
        stays on_arm $way 4 clang --target="$ARM" -mcmodel=large -fno-PIE -no-pie
    done
}

@test "code that seems to refer to a container only when read out of step does not" {
    needs toolkit
    # The function is known by its symbol alone, or by its unwinding information alone.
    sed '/\.cfi_/d' "$FIXTURES/false_reference.s" >named.s
    sed '/\.globl/d' "$FIXTURES/false_reference.s" >unwound.s
    for source in named.s unwound.s; do
        gcc -shared -s -nostartfiles $source "$OBJECTS/containers.s" -Wl,--section-start=.nv_fatbin=0xfc09000 \
            -Wl,--version-script=<(echo '{ global: fill_frame; local: *; };') -o whole
        run -0 fatweld package whole -o slim --gpu sm_90
        contains "$output" "2 kept, 2 dropped"
    done
}

@test "with fixed addresses, a constant that points anywhere into a container keeps it in place" {
    needs toolkit aarch64-linux-gnu-gcc qemu-aarch64
    for way in d a; do
        stays env $way 1000 gcc -fno-PIE -no-pie
    done
    stays on_arm a 1000 aarch64-linux-gnu-gcc -mcmodel=large -fno-PIE -no-pie
}
