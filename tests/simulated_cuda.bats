#!/usr/bin/env bats
# CUDA programs run on the simulator, through a stand-in cudart that launches their kernels.
# classify.cu's verdict is 3 if the kernel has the host's address of a type and reads its name there.
load helpers

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    export OBJECTS=$PWD
    have flang clang toolkit || return 0
    clang -shared -fPIC "$ROOT/tests/standins/running_cudart.c" -L"$BUILD/tests/simulator" -lcuda -o libcudart.so
    flang -fPIC -c "$FIXTURES/shapes.f90"
    flang -c "$FIXTURES/main.f90"
    clang -fPIC -I"$ROOT/include" -c "$FIXTURES/steps.c"
    clang_cuda -O2 --offload-arch=sm_90 "$FIXTURES/classify.cu" -o bitcode.o
    nvcc_with_descriptor -gencode arch=compute_90,code=sm_90 "$FIXTURES/classify.cu" -o cubin.o
    nvcc_with_descriptor -gencode arch=compute_80,code=compute_80 "$FIXTURES/classify.cu" -o ptx.o
}

stock() {
    needs flang clang toolkit cuobjdump nvdisasm
    flang "$@" -L"$OBJECTS" -lcudart "-Wl,-rpath,$OBJECTS,-rpath-link,$BUILD/tests/simulator" -lstdc++
}

weld() {
    stock -fuse-ld=fatweld "$@"
}

# usage: gives OUTPUT PROGRAM ARG...
gives() {
    same "$(SIMULATOR_COUNTS=counts.json on_simulator "${@:2}" 2>&1 | paste -sd' ')" "$1"
}

RIGHT='verdict: 3'

@test "without fatweld, the kernel faults on the host's type info" {
    stock "$OBJECTS"/{main,shapes,cubin}.o
    run -0 on_simulator ./a.out
    contains "$output" "(not device memory, and not registered)"
    contains "$output" "verdict: -700"
}

@test "a kernel has the host's address of a type and reads through it, from bitcode, a cubin or PTX" {
    for route in bitcode cubin ptx; do
        weld "$OBJECTS"/{steps,shapes,$route}.o
        gives "$RIGHT" ./a.out classify
        same "$(jq -c '[.host_reads, .registered_ranges, .ranges_still_registered]' counts.json)" "[2,1,0]"
        FATWELD_ACTIVATE=load gives "$RIGHT" ./a.out classify
        gives "$RIGHT $RIGHT" ./a.out classify reset classify
    done
}

@test "so does one in a library that is opened late, closed, and opened again" {
    weld "$OBJECTS"/{steps,shapes,bitcode}.o
    weld "$OBJECTS/steps.o" -o loader
    for route in bitcode cubin; do
        weld -shared "$OBJECTS"/{shapes,$route}.o -o libplugin.so
        gives "$RIGHT $RIGHT" ./a.out classify open=./libplugin.so classify
        gives "$RIGHT $RIGHT" ./loader open=./libplugin.so classify close open=./libplugin.so classify
    done
}

@test "kernels in two units each read a managed slot" {
    needs flang clang toolkit
    for level in 0 2; do
        bare_cuda -O$level --offload-arch=sm_90 "$FIXTURES"/simulated/{maker,checker}.cu
        weld "$OBJECTS"/{steps,shapes}.o maker.o checker.o
        cuobjdump -ptx a.out >linked.ptx
        same "$(slotted_in linked.ptx)" "_QMshapesEXdtXcircle _QMshapesEXdtXcircle"
        gives "verdict: 7" ./a.out classify
    done
    FATWELD_ACTIVATE=manual gives "verdict: 0" ./a.out classify
}

@test "host and kernel share a managed variable from clang, as they do one from nvcc" {
    needs flang clang toolkit
    clang_cuda -O2 --offload-arch=sm_90 "$FIXTURES/counter.cu"
    weld counter.o
    gives "10 11" ./a.out
    nvcc -arch=sm_90 -I"$ROOT/include" -c "$FIXTURES/counter.cu"
    stock counter.o
    gives "10 11" ./a.out
}

@test "an inferred grid_constant parameter reads right, and is not copied to the stack" {
    needs flang clang toolkit
    clang_cuda -O2 --offload-arch=sm_90 "$ROOT/tests/gpu/shared_parameter.cu"
    weld shared_parameter.o -Wl,--fatweld-no-infer-grid-constant
    gives "sums: 2016 2016" ./a.out
    (($(jq .deepest_stack counts.json) >= 256))
    weld shared_parameter.o
    gives "sums: 2016 2016" ./a.out
    (($(jq .deepest_stack counts.json) < 64))
}

@test "the device half of classify.cuf knows the host's circle, linked by fatweld or retrofitted" {
    needs flang fir-opt clang toolkit
    "$ROOT/tools/cuf-device-ir" "$CASES/classify.cuf" classify.ll
    echo '_Bool _FortranASameTypeAs(void **a, void **b) { return a[3] == b[3]; }' | clang_for_gpu -xc - -o runtime.o
    llvm-link classify.ll runtime.o | llc -mcpu=sm_90 -mattr=+ptx80 -o classify.ptx
    nvcc -arch=sm_90 -fatbin classify.ptx -o module.fatbin
    clang -w -fPIC -c "$FIXTURES/simulated/cuf_host.c"
    sed '/device ::/d; /^contains/,/end subroutine/d' "$CASES/classify.cuf" >types.f90
    flang -c types.f90 "$FIXTURES/simulated/cuf_main.f90"
    stock cuf_main.o types.o cuf_host.o -o stock
    gives "0 0" ./stock
    weld cuf_main.o types.o cuf_host.o
    gives "1 0" ./a.out
    retrofit stock retrofitted
    gives "1 0" ./retrofitted
}

@test "a retrofitted cubin runs right, and so does retrofitted PTX, with a slot or patched as text" {
    for route in cubin ptx; do
        stock "$OBJECTS"/{main,shapes,$route}.o -o stock
        retrofit stock retrofitted
        gives "$RIGHT" ./retrofitted
    done
    weld "$OBJECTS/steps.o" -o loader
    stock -shared -Wl,-s "$OBJECTS"/{shapes,ptx}.o -o libstock.so
    retrofit libstock.so libtext.so
    gives "$RIGHT" ./loader open=./libtext.so classify
}

@test "a packaged library runs, with its PTX compiled ahead and its entries compressed" {
    weld "$OBJECTS/steps.o" -o loader
    stock -shared "$OBJECTS"/{shapes,ptx}.o -o libstock.so
    fatweld package libstock.so -o libpackaged.so --gpu 90 --driver 13.0 --smallest
    gives "$RIGHT" ./loader open=./libpackaged.so classify
}
