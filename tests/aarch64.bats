#!/usr/bin/env bats
# AArch64 programs, which run in qemu: linked through fatweld, and retrofitted.
load helpers

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    have flang clang aarch64-linux-gnu-gcc && [[ -d $AARCH64_ROOT ]] || return 0
    build_arm_shims
}

# usage: compile NAME FLAG...
compile() {
    needs flang clang aarch64-linux-gnu-gcc qemu-aarch64 ld.lld
    flang --target="$ARM" -fopenmp --offload-targets="$ARM" "${@:2}" -c "$CASES/$1.f90"
}

@test "the wrapper cures AArch64 programs, with GNU ld and lld" {
    compile class_is -O0
    for FATWELD_LD in bfd lld; do
        export FATWELD_LD
        silently link_arm_openmp class_is.o -fuse-ld=fatweld
        same "$(on_arm a.out)" "$(right_answer class_is)"
        same $(($(section_field a.out __nv_type_info size) % 65536)) 0
    done
}

@test "a retrofit cures them: as PIE, stripped with fixed addresses, and as a library" {
    compile both_sides -O2 -fPIC
    link_arm_openmp both_sides.o -o pie
    same "$(on_arm pie)" "host object: 0, device object: 2"
    # lld turns the device's loads from the GOT into additions.
    link_arm_openmp both_sides.o -no-pie -Wl,-s -fuse-ld=lld -Xoffload-linker -fuse-ld=lld -o fixed
    link_arm_openmp both_sides.o -shared -o library
    for file in pie fixed library; do
        run -1 fatweld check $file
        retrofit $file $file.cured
        fatweld check $file.cured
    done
    aarch64-linux-gnu-strip pie.cured
    link_arm -L. -l:library.cured -o from-library
    for program in pie.cured fixed.cured from-library; do
        same "$program: $(on_arm $program)" "$program: $(right_answer both_sides)"
    done
}

@test "type-bound calls keep their types private, and the launcher cures them" {
    compile dispatch -O0
    run -0 link_arm_openmp dispatch.o -fuse-ld=fatweld
    contains "$output" "tools::drill, tools::tool stay private to the device: a kernel reaches _QMtoolsPuse_tool"
    fatweld compile flang --target="$ARM" -fopenmp --offload-targets="$ARM" -O2 -c "$CASES/dispatch.f90"
    silently link_arm_openmp dispatch.o -fuse-ld=fatweld
    same "$(on_arm a.out)" "$(right_answer dispatch)"
}

@test "an sm_90 fatbin gets its slot from a link and from a retrofit, with either kind of cudart" {
    needs flang clang aarch64-linux-gnu-gcc qemu-aarch64 toolkit
    nvcc -DDEVICE_HAS_COPY -arch=sm_90 -fatbin "$FIXTURES/classify.cu" -o module.fatbin
    flang --target="$ARM" -fPIC -c "$FIXTURES"/{shapes,main}.f90
    clang --target="$ARM" -w -fPIC -D_GNU_SOURCE -c "$FIXTURES/owner.c" "$ROOT"/tests/standins/{cudart,record}.c
    aarch64-linux-gnu-gcc -shared cudart.o record.o -o libcudart.so
    link_arm {main,shapes,owner}.o -L. -lcudart -fuse-ld=fatweld -o linked
    link_arm {main,shapes,owner}.o -L. -lcudart -o shared
    fatweld retrofit shared
    link_arm {main,shapes,owner,cudart,record}.o -o static
    fatweld retrofit static
    for program in linked shared static; do
        rm -f calls.log
        on_arm $program
        contains "$(calls)" "register-pages init-module"
        slot_holds $program
    done
}

@test "packaging cuts an AArch64 file by whole 64 KiB pages" {
    needs clang aarch64-linux-gnu-gcc qemu-aarch64 toolkit
    nvcc -gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=sm_90 -fatbin "$ROOT/tests/gpu/plain.cu" -o module.fatbin
    printf '.section .nv_fatbin,"a"\n.balign 8\n.incbin "module.fatbin"\n' | clang --target="$ARM" -c -xassembler - -o module.o
    echo 'int puts(const char *); int main(void) { return puts("ran") < 0; }' | aarch64-linux-gnu-gcc -xc - -xnone module.o -o whole
    fatweld package whole --gpu sm_90 -o a.out
    lints_no_worse whole a.out
    (($(stat -c %s a.out) < $(stat -c %s whole) - 4 * 65536))
    same "$(on_arm a.out)" ran
    aarch64-linux-gnu-strip a.out
    same "$(on_arm a.out)" ran
}
