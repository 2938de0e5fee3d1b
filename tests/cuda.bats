#!/usr/bin/env bats
# Fortran programs with CUDA objects from clang: the device link, and the runtime's calls to cudart.
load helpers

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    export OBJECTS=$PWD
    have flang clang toolkit || return 0
    build_standins
    flang -fPIC -c "$FIXTURES"/{shapes,main}.f90
    clang -fPIC -I"$ROOT/include" -c "$FIXTURES/steps.c"
    clang_cuda -O2 --offload-arch=sm_90 "$FIXTURES/classify.cu"
}

weld() {
    needs flang clang toolkit cuobjdump
    flang -fuse-ld=fatweld "$@" -L"$CUDART" -lcudart -Wl,-rpath,"$CUDART"
}

REGISTER='register-fatbin register-kernel register-variable register-managed register-end'
ACTIVATE='register-pages init-module'
UNLOAD='unregister-pages unregister-fatbin'

@test "cuobjdump finds the kernel, as a cubin and as PTX with a managed slot" {
    weld "$OBJECTS"/{main,shapes,classify}.o
    contains "$(cuobjdump -sass a.out)" "Function : classify_kernel"
    contains "$(cuobjdump -lelf a.out)" "sm_90.cubin"
    cuobjdump -ptx a.out | grep -E 'attribute\(\.managed\) .* _QMshapesEXdtXcircleXhostaddr[0-9a-f]{16};'
}

@test "cudart sees registration before main and activation at the first launch, with each linker" {
    needs ld.gold ld.lld mold
    for FATWELD_LD in $LINKERS; do
        for kind in -pie -no-pie -Wl,--gc-sections; do
            export FATWELD_LD
            weld "$OBJECTS"/{main,shapes,classify}.o $kind
            rm -f calls.log
            ./a.out
            same "$(calls)" "$REGISTER main $ACTIVATE launch $UNLOAD"
            slot_holds a.out
            grep -Fx "$(registration_of a.out)" calls.log
        done
    done
    same "$(grep -E '^register-(kernel|variable)' calls.log | cut -d' ' -f3- | xargs)" \
        "classify_kernel verdict 4 wanted_initial 1 constant"
}

@test "the program starts against the real cudart with no driver, shared or static" {
    needs flang clang toolkit
    for library in -lcudart -lcudart_static; do
        silently flang -fuse-ld=fatweld "$OBJECTS"/{main,shapes,classify}.o $library \
            -L"$CUDA_DIR/lib64" -Wl,-rpath,"$CUDA_DIR/lib64" -lstdc++
        for when in '' load; do
            run -0 env CUDA_VISIBLE_DEVICES='' FATWELD_ACTIVATE="$when" ./a.out
            [[ $output =~ ^verdict:\ -(35|100)$ ]]
        done
    done
}

@test "gfortran takes CUDA objects through -B" {
    needs flang clang toolkit gfortran cuobjdump
    echo 'integer function classify_a_circle() bind(c); call launch(); classify_a_circle = 7; end' >glue.f90
    echo '__global__ void idle() {} extern "C" void launch_() { idle<<<1, 1>>>(); }' >idle.cu
    clang_cuda --offload-arch=sm_80 idle.cu
    gfortran -w -B"$(fatweld --print-ld-dir)" "$FIXTURES/main.f90" glue.f90 idle.o -L"$CUDART" -lcudart -Wl,-rpath,"$CUDART"
    contains "$(cuobjdump -sass a.out)" "Function : _Z4idlev"
    same "$(./a.out)" "verdict: 7"
    # Nothing is shared, so there is no activation.
    same "$(calls)" "register-fatbin register-kernel register-end main launch unregister-fatbin"
}

@test "FATWELD_ACTIVATE=load activates before main" {
    weld "$OBJECTS"/{main,shapes,classify}.o
    FATWELD_ACTIVATE=load ./a.out
    same "$(calls)" "$REGISTER $ACTIVATE main launch $UNLOAD"
}

@test "FATWELD_ACTIVATE=manual waits for fatweld_activate" {
    weld "$OBJECTS"/{steps,shapes,classify}.o
    contains "$(FATWELD_ACTIVATE=manual ./a.out classify activate classify)" "activate: 0"
    same "$(calls)" "$REGISTER launch $ACTIVATE launch $UNLOAD"
    slot_holds a.out
}

@test "a program can choose its GPU before CUDA is started" {
    weld "$OBJECTS"/{steps,shapes,classify}.o
    ./a.out device=1 classify classify
    same "$(calls)" "$REGISTER set-device $ACTIVATE launch $UNLOAD"
    same "$(grep -c init-module calls.log)" 1
}

@test "after a reset, the next launch or fatweld_activate sets things up again" {
    weld "$OBJECTS"/{steps,shapes,classify}.o
    for step in classify 'activate classify'; do
        rm -f calls.log
        # shellcheck disable=SC2086
        ./a.out classify reset $step
        same "$(calls)" "$REGISTER $ACTIVATE launch reset $ACTIVATE launch $UNLOAD"
        slot_holds a.out
    done
}

@test "a launch that cannot be intercepted moves activation before main" {
    needs flang clang toolkit
    echo 'int cuLaunchKernel(void) __attribute__((weak)); int other(void) { return cuLaunchKernel(); }' |
        clang -fPIC -xc -c - -o other.o
    weld "$OBJECTS"/{main,shapes,classify}.o other.o
    ./a.out
    same "$(calls)" "$REGISTER $ACTIVATE main launch $UNLOAD"
}

@test "the user's own --wrap of a launch call still gets the call" {
    needs flang clang toolkit
    echo 'int puts(const char *); int __wrap_cudaLaunchKernel(void) { return puts("mine") < 0; }' |
        clang -fPIC -xc -c - -o mine.o
    weld "$OBJECTS"/{main,shapes,classify}.o mine.o -Wl,--wrap=cudaLaunchKernel
    contains "$(./a.out)" mine
    same "$(calls)" "$REGISTER $ACTIVATE main $UNLOAD"
}

@test "closing a library undoes both steps, and opening it again repeats them" {
    weld -shared "$OBJECTS"/{shapes,classify}.o -o libshapes.so
    weld "$OBJECTS/steps.o"
    ./a.out open=./libshapes.so classify close open=./libshapes.so activate close
    same "$(calls)" "$REGISTER $ACTIVATE launch $UNLOAD $REGISTER $ACTIVATE $UNLOAD"
    slot_holds libshapes.so
}

@test "a library uses the executable's copy of a type, and registers those pages for good" {
    weld -shared "$OBJECTS"/{shapes,classify}.o -o libshapes.so
    weld "$OBJECTS"/{main,shapes}.o -L. -lshapes -Wl,-rpath,"$PWD"
    ./a.out
    slot_holds a.out
    local page
    page=$(printf '%#x' $(($(address_of a.out _QMshapesEXdtXcircle "$(base_of a.out)") & ~4095)))
    # The executable has no device code, so its copy is still on read-only pages.
    grep -Fx "register-pages $page 4096 flags 11" calls.log
    lacks "$(cat calls.log)" "unregister-pages $page"
    grep -Fx launch calls.log
}

@test "two libraries from one source get different slots; a rebuild elsewhere gets the same" {
    needs flang clang toolkit cuobjdump
    mkdir elsewhere
    cp "$FIXTURES/classify.cu" elsewhere
    (cd elsewhere && clang_cuda -O2 --offload-arch=sm_90 classify.cu)
    weld -shared "$OBJECTS"/{shapes,classify}.o -o libone.so
    weld -shared "$OBJECTS"/{shapes,classify}.o -o libtwo.so
    weld -shared "$OBJECTS/shapes.o" elsewhere/classify.o -o elsewhere/libone.so
    slot() { cuobjdump -ptx "$1" | grep -oE 'Xhostaddr[0-9a-f]{16}' | sort -u; }
    [[ $(slot libone.so) != "$(slot libtwo.so)" ]]
    same "$(slot elsewhere/libone.so)" "$(slot libone.so)"
}

@test "where the host cannot touch managed memory beside a kernel, CUDA writes the slots" {
    weld "$OBJECTS"/{steps,shapes,classify}.o
    weld -shared "$OBJECTS"/{shapes,classify}.o -o libplugin.so
    STANDIN_CONCURRENT=0 ./a.out classify activate open=./libplugin.so classify
    contains "$(calls)" "launch init-module copy"
    slot_holds libplugin.so
}

@test "a plugin's constructor can activate while another thread is inside CUDA" {
    needs clang
    clang -fPIC -I"$ROOT/include" -c "$FIXTURES/activate_in_two_threads.c" -o threads.o
    clang -fPIC -I"$ROOT/include" -DPLUGIN -shared "$FIXTURES/activate_in_two_threads.c" -o plugin.so
    weld threads.o "$OBJECTS"/{shapes,classify}.o -Wl,--export-dynamic
    same "$(timeout 60 ./a.out ./plugin.so | xargs)" "constructor: 0 main: 0"
}

@test "a slot that cudart leaves null is skipped" {
    weld "$OBJECTS"/{main,shapes,classify}.o
    contains "$(STANDIN_LEAVES_NULL=1 FATWELD_LOG=1 ./a.out 2>&1)" "no storage"
    grep -Fx launch calls.log
}

@test "a failed registration warns once and leaves no error pending" {
    weld "$OBJECTS"/{steps,shapes,classify}.o
    run -0 env STANDIN_REGISTER_ERROR=801 ./a.out classify activate classify
    same "$(grep -c warning <<<"$output")" 1
    contains "$output" "activate: 1"
    lacks "$(cat calls.log)" "error pending"
}

@test "errors that say that no GPU can be used bring no advice to relink" {
    weld "$OBJECTS"/{steps,shapes,classify}.o
    for error in 34 35 46 100 802 803 804; do
        run -0 env STANDIN_REGISTER_ERROR=$error ./a.out classify activate
        lacks "$output" warning
        contains "$output" "activate: 1"
    done
    lacks "$(cat calls.log)" "error pending"
}

@test "a program that finds one GPU busy is activated when it launches on another" {
    weld "$OBJECTS"/{steps,shapes,classify}.o
    STANDIN_BUSY_GPU=0 ./a.out classify device=1 classify classify
    contains "$(calls)" "launch set-device register-pages init-module launch unregister-pages"
}

@test "a GPU that cannot read host memory is named once, when a kernel is launched there" {
    weld "$OBJECTS"/{steps,shapes,classify}.o
    export STANDIN_ODD_GPU=1 STANDIN_READS_REGISTERED=0
    run -0 ./a.out classify device=2 classify
    lacks "$output" warning
    run -0 ./a.out classify device=1 classify classify
    same "$(grep -o 'GPU [0-9]* cannot read' <<<"$output")" "GPU 1 cannot read"
}

@test "device code comes only from the archive members that the link takes, with each linker" {
    needs flang clang toolkit cuobjdump ld.gold ld.lld mold
    mkdir unwanted
    echo '__device__ void missing(); __global__ void unwanted() { missing(); }' >unwanted/classify.cu
    (cd unwanted && clang_cuda --offload-arch=sm_90 classify.cu)
    ar qc libkernels.a unwanted/classify.o "$OBJECTS"/{classify,shapes}.o
    for FATWELD_LD in $LINKERS; do
        export FATWELD_LD
        weld "$OBJECTS/main.o" -L. -lkernels -Wl,--gc-sections
        lacks "$(nm a.out; cuobjdump -ptx a.out)" unwanted
        rm -f calls.log
        ./a.out
        slot_holds a.out
    done
}

@test "units are linked with each other, for each GPU" {
    needs flang clang toolkit cuobjdump
    echo '__device__ int twice(int x) { return 2 * x; }' >callee.cu
    echo '__device__ int twice(int); __global__ void caller(int *p) { *p = twice(*p); }' >caller.cu
    clang_cuda --offload-arch=sm_80 callee.cu
    clang_cuda --offload-arch=sm_80,sm_100 caller.cu
    silently weld -shared caller.o callee.o
    same "$(cuobjdump -lelf -lptx a.out | grep -oE 'sm_[0-9]+\.[a-z]+' | sort | xargs)" \
        "sm_100.cubin sm_100.ptx sm_80.cubin sm_80.ptx"
    refuses 1 "undefined in device code: _Z5twicei" weld -shared caller.o -o broken
}

@test "without ptxas the fatbin holds PTX only" {
    needs flang clang toolkit cuobjdump
    PATH=$BUILD/bin:$LLVM_DIR/bin:/bin CUDA_PATH=$PWD flang -shared -fuse-ld=fatweld "$OBJECTS"/{shapes,classify}.o
    same "$(cuobjdump -lelf -lptx a.out 2>/dev/null | grep -oE 'sm_[0-9]+\.[a-z]+' | xargs)" sm_90.ptx
}

@test "device code that clang has linked is not linked again" {
    needs flang clang toolkit cuobjdump
    echo '__global__ void idle() {} int main() { idle<<<1, 1>>>(); }' >idle.cu
    clang_cuda --offload-arch=sm_90 idle.cu
    clang++ --offload-link -fuse-ld=fatweld idle.o "$OBJECTS/shapes.o" -Wl,--unresolved-symbols=ignore-all \
        -L"$CUDART" -lcudart -Wl,-rpath,"$CUDART"
    same "$(cuobjdump -lelf a.out | grep -c cubin)" 1
}

@test "without nvlink, an object with cubins is named, with the flag that it lacks" {
    needs flang clang toolkit cuobjdump
    echo '__global__ void idle() {}' >idle.cu
    bare_cuda -fno-offload-lto --offload-arch=sm_90 idle.cu
    refuses 1 "idle.o: its kernels cannot be linked, as it holds cubins rather than bitcode; compile it with -foffload-lto" \
        env PATH="$BUILD/bin:$LLVM_DIR/bin:/bin" CUDA_PATH="$PWD" flang -shared -fuse-ld=fatweld "$OBJECTS"/{shapes,classify}.o idle.o
}

@test "a cubin beside bitcode keeps only its own module's types private" {
    needs flang clang toolkit cuobjdump
    echo '__global__ void idle() {}' >idle.cu
    bare_cuda -fno-offload-lto --offload-arch=sm_90 idle.cu
    silently weld "$OBJECTS"/{main,shapes,classify}.o idle.o
    ./a.out
    slot_holds a.out
    bare_cuda -fno-offload-lto --offload-arch=sm_90 "$CASES/cuda/many_registers.cu"
    run -0 weld many_registers.o "$OBJECTS"/{shapes,classify}.o
    contains "$output" "many_registers.o: it holds cubins rather than bitcode, so the types in it and in the units linked with it stay private"
    lacks "$(cuobjdump -symbols a.out)" Xhostaddr
}

@test "a kernel in a host object built with -flto gets its slot" {
    needs flang clang toolkit cuobjdump
    clang_cuda -O2 -flto --offload-arch=sm_90 "$FIXTURES/classify.cu"
    silently weld -flto "$OBJECTS"/{main,shapes}.o classify.o
    ./a.out
    slot_holds a.out
    grep -Fx "register-kernel 1 classify_kernel" calls.log
}

@test "damaged device code in an object is refused, naming the object" {
    needs flang clang toolkit cuobjdump
    local offset
    offset=$(section_field "$OBJECTS/classify.o" .llvm.offloading offset)
    # usage: with_damage OFFSET BYTES MESSAGE
    with_damage() {
        cp "$OBJECTS/classify.o" bad.o
        overwrite bad.o $((offset + $1)) "$2"
        refuses 1 "bad.o: $3" weld "$OBJECTS"/{main,shapes}.o bad.o
    }
    with_damage 0 X "damaged offload binary"
    with_damage 4 '\3' "offload binary version 3 is newer"
    with_damage 12 '\1' "damaged offload binary"
    with_damage 200 'XXXXXXXXXXXXXXXXXXXXXXXX' "LLVM 22 cannot read this bitcode"
}

@test "the header's managed variables are registered with eight arguments, and the host uses CUDA's copy" {
    needs flang clang toolkit cuobjdump
    for level in 0 2; do
        clang_cuda -O$level --offload-arch=sm_90 "$FIXTURES/counter.cu"
        silently weld counter.o
        same "$(cuobjdump -ptx a.out | grep -c 'attribute(.managed)')" 2
        rm -f calls.log
        same "$(./a.out)" "1 10"
        grep -Fx 'register-managed 1 counter 4' calls.log
        grep -Fx 'holds counter 0xa' calls.log
        lacks "$(cat calls.log)" register-variable
    done
    flang -fuse-ld=fatweld counter.o -L"$CUDA_DIR/lib64" -lcudart_static -lstdc++
    same "$(CUDA_VISIBLE_DEVICES='' ./a.out)" "1 10"
    nvcc -I"$ROOT/include" -c "$FIXTURES/counter.cu"
}

@test "host code that would use a stale copy of a managed variable is named" {
    needs flang clang toolkit cuobjdump
    run -0 weld "$OBJECTS"/{main,shapes,classify}.o -Wl,--fatweld-managed=verdict
    contains "$output" "classify.o: host code uses a stale copy of verdict"
    ./a.out
    grep -Fx 'register-managed 1 verdict 4' calls.log
    sed 's/fatweld_managed(history)\[0\] = 1/history[0] = 1/' "$FIXTURES/counter.cu" >stale.cu
    clang_cuda -O2 --offload-arch=sm_90 stale.cu
    run -0 weld stale.o
    contains "$output" "stale.o: host code uses a stale copy of a static FATWELD_MANAGED variable"
}

@test "fatweld_managed() on another unit's variable is no stale use, and the plain name still is" {
    needs flang clang toolkit cuobjdump
    sed 's/fatweld_managed(both)/both/' "$CASES/cuda/managed_user.cu" >stale.cu
    for level in 0 2; do
        bare_cuda -O$level --offload-arch=sm_90 "$CASES"/cuda/managed_{owner,user}.cu stale.cu
        silently weld -shared managed_{owner,user}.o
        run -0 weld -shared managed_owner.o stale.o
        contains "$output" "stale.o: host code uses a stale copy of both"
    done
    bare_cuda -O2 -flto --offload-arch=sm_90 stale.cu
    run -0 weld -flto -shared managed_owner.o stale.o
    contains "$output" "stale.o: it was built with -flto, so a use of a stale copy of both, which is managed, would go unseen"
}

@test "the link infers grid_constant across units" {
    needs flang clang toolkit cuobjdump
    sed '/^extern "C" __global__/,$d' "$FIXTURES/views.cu" >readers.cu
    sed -E '/^__device__/,/^}/{/^__device__/!d; s/ \{$/;/}' "$FIXTURES/views.cu" >kernels.cu
    clang_cuda -O2 --offload-arch=sm_90 readers.cu kernels.cu
    silently weld -shared kernels.o readers.o
    same "$(resources_of a.out | awk '$3 < 64' | wc -l)" 2
}

@test "templates, lambdas, virtual calls and the driver's functions link, also with debug information" {
    needs flang clang toolkit cuobjdump
    cat >modern.cu <<'END'
#include <cassert>
#include <cstdio>
#include <new>
template <class T> __device__ T scale = 2;
template <class F> __global__ void apply(F f) { extern __shared__ float tile[]; f(tile[threadIdx.x]); }
struct Base { __device__ virtual int get() { return 1; } };
struct Derived : Base { __device__ int get() override { return 2; } };
static __global__ void choose(int *p) { Base *b = *p ? new Derived : new Base; assert(b); printf("%d", b->get()); }
void NAME(float *p) {
    apply<<<1, 1, 4>>>([=] __device__(float x) { *p = scale<float> * sinf(x); });
    choose<<<1, 1>>>(nullptr);
    cudaMemcpyToSymbol(scale<double>, p, 4);
}
END
    for level in -O2 '-O0 -g' '-O2 -g'; do
        for name in first second; do
            # shellcheck disable=SC2086
            clang_cuda $level --offload-arch=sm_90 -DNAME=$name modern.cu -o $name.o
        done
        weld -shared first.o second.o
        same "$(cuobjdump -symbols a.out | grep -c STO_ENTRY)" 4
        contains "$(cuobjdump -symbols a.out)" _Z5scaleIdE
    done
}
