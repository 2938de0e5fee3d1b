#!/usr/bin/env bats
# A cubin that is rebuilt with slots must launch wherever the original did.
load helpers

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    export OBJECTS=$PWD
    have flang clang toolkit || return 0
    build_standins
    printf 'module shapes\ntype circle\nreal r\nend type\nend module\n' >shapes.f90
    flang -fPIC -c shapes.f90
    clang++ -O2 -fPIC --offload-arch=sm_90 --cuda-include-ptx=all -Xcuda-ptxas -maxrregcount=32 \
        --cuda-path="$CUDA_DIR" -Wno-unknown-cuda-version -c "$CASES/cuda/many_registers.cu"
}

setup() {
    enter_test_folder
    needs flang clang toolkit cuobjdump nvdisasm
}

link() {
    flang "$@" "$OBJECTS/shapes.o" -L"$CUDART" -lcudart -Wl,-rpath,"$CUDART" -lstdc++
}

has_slot() {
    cuobjdump -symbols "$1" | grep -E "$SLOT"
}

@test "a limit on registers survives a link and a retrofit" {
    silently link -fuse-ld=fatweld "$OBJECTS/many_registers.o" -o linked
    link "$OBJECTS/many_registers.o" -o stock
    fatweld retrofit stock -o retrofitted
    for file in linked retrofitted; do
        has_slot $file
        same "$(resources_of $file | cut -d' ' -f1,2 | uniq)" "_Z3bigPfPc 32"
    done
}

@test "a cubin that calls the driver's graph functions stays executable" {
    nvcc -arch=sm_90 -Xcompiler -fPIC -c "$CASES/cuda/graph_condition_typed.cu" -o unit.o
    silently link -fuse-ld=fatweld unit.o
    ./a.out
    has_slot registered.1.fatbin
    cuobjdump -xelf all registered.1.fatbin
    contains "$(readelf -h ./*.cubin)" "EXEC (Executable file)"
}

@test "where the options were not recorded and a launch could fail, the original is patched" {
    local offset
    # usage: without_record MESSAGE. It renames the tool in the cubin's note.
    without_record() {
        offset=$(LC_ALL=C grep -obUaP '\x00ptxas\x00Cuda' unit.o | cut -d: -f1)
        overwrite unit.o $((offset + 1)) other
        run -0 link -fuse-ld=fatweld unit.o
        contains "$output" "cannot rebuild its cubins with slots: $1"
        rm -f calls.log
        ./a.out
        cubins_are_patched registered.1.fatbin 1
        same "$(resources_of registered.1.fatbin)" "$(resources_of unit.o)"
    }
    cp "$OBJECTS/many_registers.o" unit.o
    without_record "_Z3bigPfPc would take "
    contains "$(resources_of unit.o)" "_Z3bigPfPc 32"
    clang++ -O2 -fPIC --offload-arch=sm_90 --cuda-include-ptx=all -Xcuda-ptxas -maxntid=64 \
        --cuda-path="$CUDA_DIR" -Wno-unknown-cuda-version -c "$CASES/cuda/many_registers.cu" -o unit.o
    without_record "_Z3bigPfPc would have other limits on its blocks"
}

@test "ptxas takes back each option as it recorded it" {
    nvcc -arch=sm_90 -Xcompiler -fPIC -lineinfo --fmad=false -Xptxas -O1,-dlcm=cg,-maxrregcount=40,--warn-on-spills \
        -c "$CASES/cuda/graph_condition_typed.cu" -o unit.o
    silently link -fuse-ld=fatweld unit.o
    ./a.out
    has_slot registered.1.fatbin
    options_of() { cuobjdump -elf "$1" | sed -n 's/.*Tool Command Line Arguments: //p'; }
    contains "$(options_of unit.o)" "-dlcm cg"
    same "$(options_of registered.1.fatbin)" "$(options_of unit.o)"
}

@test "a cubin for debugging is rebuilt as one, though its record names files" {
    nvcc -arch=sm_90 -Xcompiler -fPIC -G -c "$CASES/cuda/graph_condition_typed.cu" -o unit.o
    silently link -fuse-ld=fatweld unit.o
    ./a.out
    has_slot registered.1.fatbin
    contains "$(cuobjdump -elf registered.1.fatbin)" .nv_debug_info_reg_sass
    mv a.out first
    link -fuse-ld=fatweld unit.o
    cmp first a.out
}
