#!/usr/bin/env bats
# Fatbins from nvcc, which nvcc's own code registers.
load helpers

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    export OBJECTS=$PWD
    have flang clang toolkit || return 0
    build_standins
    flang -fPIC -c "$FIXTURES"/{shapes,main}.f90
    nvcc_with_descriptor -gencode arch=compute_90,code=sm_90 "$FIXTURES/classify.cu"
}

weld() {
    needs flang clang toolkit cuobjdump nvdisasm
    flang -fuse-ld=fatweld "$OBJECTS"/{main,shapes}.o "$@" -L"$CUDART" -lcudart -Wl,-rpath,"$CUDART" -lstdc++
}

compile() {
    needs flang clang toolkit cuobjdump nvdisasm
    nvcc_with_descriptor "$@" "$FIXTURES/classify.cu"
}

# How many addresses the driver will still write among the constants, in each copy of the code.
relocation_counts() {
    echo $(($(section_field "$1" .rela.nv.constant4 size) / 24)) \
        $(($(section_field "$1" .nv.merc.rela.nv.constant.pic size) / 24))
}

@test "cubins from sm_75 to sm_120 are patched, in both copies where there are two" {
    local targets=()
    for sm in 75 80 86 89 90 100 103 110 120; do
        targets+=(-gencode "arch=compute_$sm,code=sm_$sm")
    done
    compile "${targets[@]}"
    cuobjdump -xelf sm_120 classify.o
    same "$(relocation_counts ./*.cubin)" "2 2"
    silently weld classify.o
    ./a.out
    cubins_are_patched registered.1.fatbin 9
    same "$(relocation_counts ./*sm_120.cubin)" "1 1"
    same "$(grep -E -o '^(main|register-pages|launch)' calls.log | xargs)" "main register-pages launch"
}

@test "a cubin for sm_100 that was built for debugging cannot be patched, but with its PTX gets a slot" {
    compile -G -gencode arch=compute_100,code=sm_100
    run -0 weld classify.o
    contains "$output" "shapes::circle stays private to the device: the cubin holds a second copy"
    compile -G -gencode 'arch=compute_100,code=[sm_100,compute_100]'
    silently weld classify.o
    contains "$(cuobjdump -symbols a.out)" _QMshapesEXdtXcircleXhostaddr
}

@test "compressed cubins are patched, and later containers in the section move along" {
    needs flang clang toolkit cuobjdump nvdisasm
    echo '__global__ void bystander() {}' >bystander.cu
    nvcc -Xcompiler -fPIC -c bystander.cu
    for mode in speed size; do
        compile -gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=sm_90 \
            --compress-mode=$mode -Xfatbin -compress-all
        ld -r classify.o bystander.o -o both.o
        rm -f calls.log
        weld both.o
        ./a.out
        cubins_are_patched registered.1.fatbin 2
        contains "$(cuobjdump -sass registered.2.fatbin)" bystander
        contains "$(cuobjdump -sass a.out)" bystander
    done
}

@test "a cubin in an archive is patched" {
    needs flang clang toolkit cuobjdump nvdisasm
    ar rc libkernels.a "$OBJECTS/classify.o"
    weld -L. -lkernels
    ./a.out
    cubins_are_patched registered.1.fatbin 1
}

@test "PTX beside a patched cubin is patched as text" {
    compile -gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=compute_90
    silently weld classify.o
    ./a.out
    ptx_is_patched registered.1.fatbin
    cubins_are_patched registered.1.fatbin 1
}

@test "nvcc links through -B, with its static cudart" {
    needs flang clang toolkit
    silently nvcc -Xcompiler -B"$(fatweld --print-ld-dir)" "$OBJECTS"/{main,shapes,classify}.o \
        "$LLVM_DIR"/lib/clang/22/lib/*/libflang_rt.runtime.a
    contains "$(CUDA_VISIBLE_DEVICES='' FATWELD_LOG=1 ./a.out 2>&1)" "sm_90 cubin: patched _QMshapesEXdtXcircle"
}

@test "an indirect call keeps a type with bindings private, but printf does not" {
    needs flang clang toolkit cuobjdump nvdisasm
    cat >calls.cu <<'END'
#include <cstdio>
extern "C" {
__device__ char _QMshapesEXvXcircle[32];
__device__ void *_QMshapesEXdtXcircle[55] = {_QMshapesEXvXcircle};
}
__device__ __noinline__ void one() { printf("1"); }
__device__ __noinline__ void two() { printf("2"); }
__device__ void (*procedures[])() = {one, two};
__global__ void kernel(void *type, int which) { if (type == _QMshapesEXdtXcircle) CALL; }
extern "C" int classify_() { return 0; }
END
    for sm in 75 120; do
        nvcc -gencode arch=compute_$sm,code=sm_$sm -D'CALL=one()' -c calls.cu
        silently weld calls.o
        nvcc -gencode arch=compute_$sm,code=sm_$sm -D'CALL=procedures[which]()' -c calls.cu
        run -0 weld calls.o
        contains "$output" "shapes::circle stays private to the device: a kernel reaches _Z6kernelPvi"
    done
}

@test "a damaged fatbin is refused, naming the object" {
    compile -gencode arch=compute_90,code=sm_90 -Xfatbin -compress-all
    local offset
    offset=$(section_field classify.o .nv_fatbin offset)
    # usage: with_damage OFFSET BYTES MESSAGE
    with_damage() {
        cp classify.o bad.o
        overwrite bad.o $((offset + $1)) "$2"
        refuses 1 "bad.o: $3" weld bad.o
    }
    with_damage 0 X "damaged fatbin: no container header"
    with_damage 12 '\1' "damaged fatbin: the container at offset 0 is cut off"
    with_damage 20 '\1' "damaged fatbin: entry 1 does not fit"
    with_damage $((16 + 0x3d)) '\1' "sm_90 cubin: it declares"
    with_damage $((16 + 0x38)) '\1' "sm_90 cubin: its zstd data is damaged"
}

@test "where there is PTX, it gets a slot, its cubins are rebuilt, and nvcc's handle is used" {
    compile -gencode 'arch=compute_80,code=[sm_80,sm_86,compute_80]' -gencode 'arch=compute_100,code=[sm_100,compute_100]' \
        -maxrregcount 40
    silently weld classify.o
    same "$(cuobjdump -ptx a.out | grep -cE "managed.*$SLOT")" 2
    cuobjdump -xelf all a.out
    for cubin in ./*sm_{80,86,100}.cubin; do
        contains "$(nvdisasm "$cubin")" STO_CUDA_MANAGED
        contains "$(cuobjdump -elf "$cubin")" "-maxrregcount 40"
    done
    ./a.out
    same "$(calls)" "register-fatbin register-managed register-kernel register-variable register-end main register-pages init-module launch unregister-pages unregister-fatbin"
    slot_holds a.out
}

@test "activation at load waits until nvcc's constructor has registered, with each linker" {
    needs ld.gold ld.lld mold
    compile -arch=sm_90
    for FATWELD_LD in $LINKERS; do
        export FATWELD_LD
        weld classify.o
        rm -f calls.log
        FATWELD_ACTIVATE=load ./a.out
        contains "$(calls)" "register-end register-pages init-module main launch"
        slot_holds a.out
    done
    flang -fuse-ld=fatweld "$OBJECTS"/{main,shapes}.o classify.o -L"$CUDA_DIR/lib64" -lcudart_static -lstdc++
    contains "$(CUDA_VISIBLE_DEVICES='' FATWELD_LOG=1 ./a.out 2>&1)" "registered a fatbin with 1 slots"
}

@test "without ptxas the cubin is patched, and so is the PTX beside it" {
    compile -arch=sm_90
    CUDA_PATH=$PWD run -0 env PATH="$BUILD/bin:$LLVM_DIR/bin:/bin" flang -fuse-ld=fatweld "$OBJECTS"/{main,shapes}.o \
        classify.o -L"$CUDART" -lcudart -Wl,-rpath,"$CUDART" -lstdc++
    ./a.out
    ptx_is_patched registered.1.fatbin
    cubins_are_patched registered.1.fatbin 1
}

@test "a fatbin that goes to flang's CUFRegisterModule gets slots, or is patched" {
    needs flang clang toolkit cuobjdump nvdisasm
    nvcc -DDEVICE_HAS_COPY -arch=sm_90 -fatbin "$FIXTURES/classify.cu" -o module.fatbin
    clang -w -fPIC -c "$FIXTURES/owner.c"
    silently weld owner.o
    ./a.out
    contains "$(cuobjdump -ptx registered.1.fatbin)" Xhostaddr
    slot_holds a.out

    nvcc -DDEVICE_HAS_COPY -gencode arch=compute_90,code=sm_90 -fatbin "$FIXTURES/classify.cu" -o module.fatbin
    clang -w -fPIC -c "$FIXTURES/owner.c"
    silently weld owner.o
    rm calls.log
    ./a.out
    cubins_are_patched registered.1.fatbin 1
}

@test "relocatable code is patched after nvcc's device link" {
    compile -gencode arch=compute_90,code=sm_90 -dc
    # The host's stand-in for the device's copy would override the real descriptor.
    objcopy --localize-symbol _QMshapesEXdtXcircle classify.o
    nvcc -Xcompiler -B"$(fatweld --print-ld-dir)" -arch=sm_90 "$OBJECTS"/{main,shapes}.o classify.o \
        "$LLVM_DIR"/lib/clang/22/lib/*/libflang_rt.runtime.a
    contains "$(CUDA_VISIBLE_DEVICES='' FATWELD_LOG=1 ./a.out 2>&1)" "sm_90 cubin: patched _QMshapesEXdtXcircle"
}

@test "what fatweld cannot do to nvcc's code is said" {
    needs flang clang toolkit cuobjdump nvdisasm
    run -0 weld "$OBJECTS/classify.o" -Wl,--fatweld-managed=verdict
    contains "$output" "managed and grid-constant have no effect, as no object holds CUDA bitcode"
    compile -gencode arch=compute_90,code=lto_90 -dc
    objcopy --localize-symbol _QMshapesEXdtXcircle --rename-section __nv_relfatbin=.nv_fatbin classify.o
    run -0 weld classify.o -Wl,--unresolved-symbols=ignore-all
    contains "$output" "classify.o: sm_90 LTO IR: only NVIDIA's tools can read it"
}

@test "a fatbin built for debugging gets its slot too" {
    compile -arch=sm_90 -G
    silently weld classify.o
    ./a.out
    slot_holds a.out
    contains "$(cuobjdump -elf a.out)" .debug_info
}

@test "a cubin from an earlier CUDA release is patched, not rebuilt for a newer driver" {
    compile -arch=sm_90
    # The cubin's note: its owner, a version, the source's SM, then the toolkit. Make that 12.9.
    local note
    note=$(LC_ALL=C grep -obUaP 'NVIDIA Corp\x00\x02\x00\x5a\x00' classify.o | cut -d: -f1)
    overwrite classify.o $((note + 16)) '\x81'
    run -0 weld classify.o
    contains "$output" "cannot rebuild its cubins with slots: this ptxas is from a later CUDA release"
    ./a.out
    cubins_are_patched registered.1.fatbin 1
}
