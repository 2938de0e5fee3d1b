#!/usr/bin/env bats
# Fatbins from nvcc in files that the stock toolchain linked.
load helpers

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    export OBJECTS=$PWD
    have flang clang toolkit || return 0
    build_standins
    flang -fPIC -c "$FIXTURES"/{shapes,main}.f90
    clang -D_GNU_SOURCE -c "$ROOT"/tests/standins/{cudart,record}.c
    nvcc_with_descriptor -gencode arch=compute_90,code=sm_90 "$FIXTURES/classify.cu" -o cubin.o
    nvcc_with_descriptor -gencode arch=compute_90,code=sm_90 -Xfatbin -compress-all "$FIXTURES/classify.cu" -o packed.o
    nvcc_with_descriptor -arch=sm_90 "$FIXTURES/classify.cu" -o ptx.o
    echo '__device__ char padding[100000] = {1}; __global__ void bystander() { padding[1]++; }' >bystander.cu
    nvcc -Xcompiler -fPIC -c bystander.cu
}

# usage: stock_with OBJECT ARG..., which must name a cudart
stock_with() {
    needs flang clang toolkit cuobjdump nvdisasm
    flang "$OBJECTS"/{main.o,shapes.o,"$1",bystander.o} "${@:2}" -lstdc++ -o stock
}

stock() {
    stock_with "$@" -L"$CUDART" -lcudart -Wl,-rpath,"$CUDART"
}

cure_and_run() {
    run -1 fatweld check stock
    retrofit stock a.out
    fatweld check a.out
    rm -f calls.log
    ./a.out
    contains "$(cuobjdump -sass registered.2.fatbin)" bystander
}

@test "an uncompressed cubin is patched where it lies" {
    stock cubin.o
    cure_and_run
    cubins_are_patched registered.1.fatbin 1
    cmp <(readelf -x .nv_fatbin stock) <(readelf -x .nv_fatbin a.out)
    contains "$(calls)" "register-end register-pages main launch"
}

@test "a compressed cubin makes the section grow and move, and the old one leaves the file" {
    for flag in -pie -no-pie -Wl,-z,pack-relative-relocs; do
        stock packed.o $flag
        cure_and_run
        cubins_are_patched registered.1.fatbin 1
        contains "$(cuobjdump -sass a.out)" bystander
        (($(stat -c %s a.out) < $(stat -c %s stock) + 100000)) # less than the bystander's padding
        for symbol in $(nm a.out | awk '$3 == "fatbinData" { print $1 }'); do
            contains "$(objdump -s --start-address="0x$symbol" --stop-address=$((0x$symbol + 4)) a.out)" 50ed55ba
        done
        for tool in strip llvm-strip eu-strip; do
            cp a.out stripped
            silently $tool stripped
            same "$(./stripped)" "verdict: 0"
        done
    done
}

@test "PTX gets a slot on nvcc's handle, however the file calls a shared cudart" {
    needs ld.lld mold
    for flag in -Wl,-z,lazy -Wl,-z,now -no-pie -fuse-ld=lld -fuse-ld=mold; do
        stock ptx.o $flag
        cure_and_run
        slot_holds a.out
        contains "$(calls)" "register-fatbin register-managed register-kernel"
        contains "$(calls)" "register-pages init-module main launch"
    done
    stock ptx.o -Wl,-s
    cure_and_run
    contains "$(cat calls.log)" "holds _QMshapesEXdtXcircleXhostaddr"
}

@test "with a static cudart, PTX gets a slot if there are symbols, and is patched as text if not" {
    stock_with ptx.o "$OBJECTS"/{cudart,record}.o
    cure_and_run
    slot_holds a.out
    cp stock whole
    strip stock
    retrofit stock a.out
    on_standin ./a.out
    cp whole a.out # for its symbols
    ptx_is_patched registered.1.fatbin
    cubins_are_patched registered.1.fatbin 1
    contains "$(calls)" "register-pages main launch"

    stock_with ptx.o -L"$CUDA_DIR/lib64" -lcudart_static
    retrofit stock a.out
    contains "$(CUDA_VISIBLE_DEVICES='' FATWELD_LOG=1 ./a.out 2>&1)" "registered a fatbin with 1 slots"
}

@test "flang's own PTX is matched by its layout and patched as text, in code and in initial values" {
    needs flang clang toolkit cuobjdump
    flang -O2 -fopenmp --offload-arch=sm_90 --offload-device-only -emit-llvm -c "$CASES/both_sides.f90" -o unit.bc
    env PATH="$BUILD/bin" CUDA_PATH="$PWD" fatweld device unit.bc --share-types=none -o module.fatbin
    cat >owner.c <<'END'
__asm__(".pushsection .nv_fatbin,\"a\"\n.balign 8\ncontainer: .incbin \"module.fatbin\"\n.popsection");
extern const char container[] __attribute__((visibility("hidden")));
static const struct { int magic, version; const void *container, *unused; } wrapper = {0x466243b1, 1, container};
void *__cudaRegisterFatBinary(const void *);
__attribute__((constructor)) static void start(void) { __cudaRegisterFatBinary(&wrapper); }
END
    clang -fPIC -c owner.c
    flang "$CASES/both_sides.f90" owner.o "$OBJECTS"/{cudart,record}.o -o whole
    strip whole -o stock
    retrofit stock a.out
    fatweld check a.out
    ./a.out
    cuobjdump -ptx registered.1.fatbin | sed -n '/^\.version/,$p' >patched.ptx
    assembles patched.ptx
    address() { printf '0x%016x' "$(address_of whole "_QMcellsEXdtX$1" "$(base_of a.out)")"; }
    grep -E "mov.*$(address wall)" patched.ptx
    grep -E "_QMcellsEXcXwall.*= .*$(address cell)" patched.ptx
    lacks "$(<patched.ptx)" "generic(_QMcellsEXdtX"
}

@test "static executables work if they have symbols, and are refused if not" {
    needs flang clang toolkit
    clang -fPIC -D_GNU_SOURCE -c "$ROOT"/tests/standins/{cudart,record}.c
    for flag in -static -static-pie; do
        g++ $flag "$OBJECTS"/{main,shapes,ptx,bystander}.o {cudart,record}.o "$LLVM_DIR"/lib/clang/22/lib/*/libflang_rt.runtime.a -o stock
        cure_and_run
        slot_holds a.out
        strip a.out
        rm calls.log
        ./a.out
        contains "$(calls)" "init-module main launch"
    done
    strip stock
    refuses 1 "runtime needs; use a copy that is not stripped" fatweld retrofit stock
}

@test "a static executable with the real cudart is retrofitted, also after garbage collection" {
    needs flang clang toolkit
    clang -c -xc - -o main.o <<<'int classify_a_circle(void); int main(void) { return classify_a_circle() == 3; }'
    for flag in -static '-static -Wl,--gc-sections'; do
        # shellcheck disable=SC2086
        g++ $flag main.o "$OBJECTS"/{shapes,cubin}.o -L"$CUDA_DIR/lib64" -lcudart_static \
            "$LLVM_DIR"/lib/clang/22/lib/*/libflang_rt.runtime.a -o stock 2>/dev/null
        retrofit stock a.out
        run -0 env CUDA_VISIBLE_DEVICES='' FATWELD_LOG=1 ./a.out
        contains "$output" "patched _QMshapesEXdtXcircle"
    done
    objcopy --strip-symbol=qsort stock
    refuses 1 "has no symbol for qsort, which fatweld's runtime needs; link it through fatweld" fatweld retrofit stock
}

@test "a static executable with only Fortran's runtime is retrofitted" {
    needs flang clang
    for flag in -static '-static -Wl,--gc-sections'; do
        # shellcheck disable=SC2086
        flang $flag "$CASES/type_is.f90" -o stock
        retrofit stock a.out --share-types=all
        same "$(./a.out)" "$(right_answer type_is)"
    done
}

@test "a fatbin straight after the program headers moves" {
    needs ld.lld
    echo 'SECTIONS { .nv_fatbin : { *(.nv_fatbin) } } INSERT BEFORE .interp' >first.ld
    stock cubin.o -fuse-ld=lld -Wl,-T,first.ld
    (($(section_field stock .nv_fatbin offset) < 1024))
    cure_and_run
    cubins_are_patched registered.1.fatbin 1
    silently strip a.out
    same "$(./a.out)" "verdict: 0"
}

@test "a container that code refers to stays where it is, beside the new section" {
    needs flang clang toolkit
    cat >peek.c <<'END'
#include <stdlib.h>
extern const unsigned own_fatbin[] __attribute__((visibility("hidden")));
__asm__(".section .nv_fatbin,\"a\"\n.balign 8\nown_fatbin: .long 0xBA55ED50, 0x100001, 0, 0\n.text");
const unsigned *volatile seen;
__attribute__((constructor)) static void peek(void) { seen = own_fatbin; if (*seen != 0xBA55ED50) abort(); }
END
    clang -fPIC -O2 -c peek.c
    stock packed.o peek.o
    cure_and_run
    cubins_are_patched registered.1.fatbin 1
    contains "$(readelf -SW a.out)" .fatweld.superseded
}

@test "a fatbin that goes to flang's CUFRegisterModule gets slots, or is patched" {
    needs flang clang toolkit cuobjdump nvdisasm
    for target in 'code=[sm_90,compute_90]' code=sm_90; do
        nvcc -DDEVICE_HAS_COPY -gencode "arch=compute_90,$target" -fatbin "$FIXTURES/classify.cu" -o module.fatbin
        clang -w -fPIC -c "$FIXTURES/owner.c" -o "$OBJECTS/owner.o"
        stock owner.o
        cure_and_run
        if [[ $target == code=sm_90 ]]; then cubins_are_patched registered.1.fatbin 1; else slot_holds a.out; fi
    done
}

@test "closing a library undoes what it registered; check finds slots of one name in two" {
    needs flang clang toolkit
    mkdir one two
    flang -shared "$OBJECTS"/{shapes,ptx}.o -L"$CUDART" -lcudart -Wl,-rpath,"$CUDART" -lstdc++ -o libstock.so
    for library in one/libshapes.so two/libshapes.so libother.so; do
        fatweld retrofit libstock.so -o $library
    done
    clang -I"$ROOT/include" "$FIXTURES/steps.c" -fuse-ld=fatweld -L"$CUDART" -lcudart -Wl,-rpath,"$CUDART"
    ./a.out open=./libother.so classify close open=./libother.so classify close
    same "$(grep -c ^register-pages calls.log) $(grep -c ^unregister-pages calls.log)" "4 4"
    fatweld check one/libshapes.so libother.so
    run -1 fatweld check one/libshapes.so two/libshapes.so
    contains "$output" "two/libshapes.so: one/libshapes.so also has managed _QMshapesEXdtXcircleXhostaddr"
}
