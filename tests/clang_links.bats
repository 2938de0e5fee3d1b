#!/usr/bin/env bats
# Whatever clang's device link takes, fatweld's must take, and make as good a program of.
load helpers

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    have clang toolkit || return 0
    build_standins
    echo 'int __wrap_main(void) { return 0; }' | gcc -c -xc - -o start.o
    export START=$PWD/start.o
}

setup() {
    enter_test_folder
    needs clang toolkit cuobjdump
}

# usage: bare SOURCE FLAG...; the source is in cases/cuda, or here
bare() {
    local source=$1
    [[ -f $source ]] || source=$CASES/cuda/$1
    bare_cuda "$source" -O2 --offload-arch=sm_90 "${@:2}"
}

# The programs only register their device code, and then end.
link() {
    clang++ "$@" "$START" -Wl,--wrap=main -L"$CUDA_DIR/lib64" -lcudart -Wl,-rpath,"$CUDA_DIR/lib64"
}

ours() {
    link -fuse-ld=fatweld "$@" -o ours
}

theirs() {
    link --offload-link -foffload-lto --cuda-path="$CUDA_DIR" -Wno-unknown-cuda-version "$@" -o theirs
}

# usage: compares KERNELS NAMES, which are how many clang's program has
compares() {
    same "$("$ROOT/tests/compare-links" ours theirs "$CUDART/libcudart.so")" "compared $1 kernels and $2 names"
}

# usage: links_alike KERNELS NAMES ARG...
links_alike() {
    silently ours "${@:3}"
    theirs "${@:3}"
    compares "$1" "$2"
}

kernels_by_gpu() {
    cuobjdump -symbols "$1" | awk '$1 == "arch" { gpu = $3 } /STO_ENTRY/ { print gpu ":" $NF }' | sort | xargs
}

@test "the comparison sees a lost kernel, a lost name and more stack" {
    bare language.cu -DPART=1 -o one.o
    bare language.cu -DPART=2 -o two.o
    bare language.cu -DPART=2 -O0 -o slow.o
    bare host_lto.cu
    ours one.o slow.o
    theirs one.o two.o host_lto.o
    run -0 "$ROOT/tests/compare-links" ours theirs "$CUDART/libcudart.so"
    contains "$output" "missing: sm_90/_Z4liftv"
    contains "$output" "not registered: variable level 4"
    contains "$output" "more stack: sm_90/_Z9dispatch2Pi"
}

@test "templates, lambdas, statics, virtual calls and recursion, at -O0 and -O2" {
    for level in 0 2; do
        for part in 1 2; do
            bare language.cu -O$level -DPART=$part --offload-arch=sm_80 -o $part.o
        done
        links_alike 22 16 1.o 2.o
    done
}

@test "threadIdx as a whole, the driver's graph calls and a copy within an array, at -O0 and -O2" {
    for level in 0 2; do
        for name in thread_index graph_condition endless_inference; do
            sed "s/main/main_of_$name/" "$CASES/cuda/$name.cu"
        done >all.cu
        clang_cuda -O$level --offload-arch=sm_90 all.cu
        links_alike 3 3 all.o
        contains "$(cuobjdump -lptx ours)" sm_90.ptx
    done
}

@test "nvlink finishes a launch from the device, and the other units keep their PTX" {
    bare every_gpu.cu
    for level in 0 2; do
        clang_cuda -O$level --offload-arch=sm_90 "$CASES/cuda/child_launch.cu"
        silently ours child_launch.o every_gpu.o -lcudadevrt
        theirs child_launch.o every_gpu.o -Xoffload-linker "$CUDA_DIR/lib64/libcudadevrt.a"
        compares "$(kernels_by_gpu theirs | wc -w)" 3
        same "$(cuobjdump -ptx ours | grep -o 'entry [A-Za-z0-9_]*')" "entry _Z4restPi"
    done
    mv ours first
    ours child_launch.o every_gpu.o -lcudadevrt
    cmp first ours
    rm ours
    refuses 1 "child_launch.o: undefined in device code: __cudaCDP2GetParameterBuffer, __cudaCDP2LaunchDevice; link with -lcudadevrt" \
        ours child_launch.o
}

@test "nvlink takes a device function from an archive of nvcc's relocatable code" {
    nvcc -dc -arch=sm_90 "$CASES/cuda/archive_helper.cu"
    ar rc libhelper.a archive_helper.o
    bare archive_main.cu
    silently ours archive_main.o -L. -lhelper
    theirs archive_main.o -Xoffload-linker libhelper.a
    compares 1 1
}

@test "units with cubins link with each other and with bitcode, whichever defines what" {
    for level in 0 2; do
        for part in 1 2; do
            bare language.cu -O$level -DPART=$part -o bitcode$part.o
            bare language.cu -O$level -DPART=$part -fno-offload-lto -o cubin$part.o
        done
        links_alike 11 16 cubin1.o cubin2.o
        links_alike 11 16 bitcode1.o cubin2.o
        links_alike 11 16 cubin1.o bitcode2.o
    done
    run -0 ours cubin1.o bitcode2.o -Wl,--fatweld-managed=total
    contains "$output" "total is in a cubin, which cannot be changed"
    rm ours
    refuses 1 "cubin1.o: undefined in device code: _Z7collatzi;" ours cubin1.o
}

@test "host objects built with -flto keep their kernels, full or thin, with each linker that takes them" {
    needs ld.lld ld.gold
    bare every_gpu.cu
    for kind in full thin; do
        bare host_lto.cu -flto=$kind
        theirs -flto=$kind host_lto.o every_gpu.o
        for linker in bfd gold lld; do
            FATWELD_LD=$linker silently ours -flto=$kind host_lto.o every_gpu.o -Wl,--gc-sections
            compares 2 3
        done
    done
    links_alike 1 2 -flto host_lto.o
}

@test "of archive members built with -flto, device code comes only from those that are needed" {
    needs ld.lld ld.gold
    echo '__device__ void missing(); __global__ void unwanted() { missing(); }' >unwanted.cu
    for kind in full thin; do
        for name in host_lto unwanted archive_helper; do bare $name.cu -flto=$kind; done
        bare archive_main.cu
        rm -f libunits.a
        llvm-ar rc libunits.a unwanted.o host_lto.o archive_helper.o
        for linker in bfd gold lld; do
            FATWELD_LD=$linker silently ours -flto=$kind archive_main.o -Wl,-u,go -L. -lunits
            same "$(kernels_by_gpu ours)" "sm_90:_Z1kPi sm_90:_Z4liftv"
        done
    done
}

@test "full and thin device LTO mix, and so do thin units that differ in flushing denormals" {
    bare archive_main.cu
    bare archive_helper.cu -foffload-lto=thin -fgpu-flush-denormals-to-zero
    links_alike 1 1 archive_main.o archive_helper.o
    links_alike 1 1 archive_helper.o archive_main.o
}

@test "archive members that only device code needs are taken, with what they need in turn" {
    echo 'extern __device__ int factor; __device__ int twice(int x) { return factor * x; }' >middle.cu
    echo '__device__ int factor = 2;' >last.cu
    echo '__device__ void missing(); __device__ void unwanted() { missing(); }' >unwanted.cu
    for level in 0 2; do
        for name in archive_main archive_helper middle last unwanted; do bare $name.cu -O$level; done
        ar rc libone.a unwanted.o archive_helper.o
        links_alike 1 1 archive_main.o -L. -lone
    done
    ar rc libtwo.a last.o unwanted.o middle.o archive_helper.o
    silently ours archive_main.o libtwo.a
    contains "$(cuobjdump -ptx ours)" "factor = 2"
}

@test "a thin archive may lack a member that is not needed, beside one with kernels" {
    for name in host_lto every_gpu; do bare $name.cu; done
    ar rcT thin.a every_gpu.o host_lto.o
    rm every_gpu.o
    silently ours -Wl,-u,go thin.a
    same "$(kernels_by_gpu ours)" sm_90:_Z4liftv
}

@test "a unit for sm_90a alone costs no other unit a GPU, even one that launches it or shares a template" {
    local all=(--no-offload-arch=sm_90 "--offload-arch=sm_80,sm_90a,sm_100a")
    local template='template <int N> __global__ void common() {} template __global__ void common<1>();'
    bare hopper_only.cu --no-offload-arch=sm_90 --offload-arch=sm_90a
    bare every_gpu.cu "${all[@]}"
    links_alike 4 2 hopper_only.o every_gpu.o
    { cat "$CASES/cuda/hopper_only.cu" && echo "$template"; } >special.cu
    echo "$template" >general.cu
    bare special.cu --no-offload-arch=sm_90 --offload-arch=sm_90a
    bare general.cu "${all[@]}"
    links_alike 4 2 special.o general.o
    echo '__global__ void hopper(); __global__ void other() {} void start() { hopper<<<1, 1>>>(); }' >starter.cu
    bare starter.cu "${all[@]}"
    silently ours hopper_only.o starter.o
    same "$(kernels_by_gpu ours)" "sm_100a:_Z5otherv sm_80:_Z5otherv sm_90a:_Z5otherv sm_90a:_Z6hopperv"
}

@test "a unit that calls one with fewer GPUs loses the others, with a warning, and alone" {
    bare archive_helper.cu
    bare archive_main.cu --offload-arch=sm_80
    bare host_lto.cu --offload-arch=sm_80
    run -0 ours archive_main.o archive_helper.o host_lto.o
    contains "$output" "archive_helper.o: it has no code for sm_80, so archive_main.o, which needs its _Z5twicei,"
    same "$(kernels_by_gpu ours)" "sm_80:_Z4liftv sm_90:_Z1kPi sm_90:_Z4liftv"
    bare archive_main.cu --no-offload-arch=sm_90 --offload-arch=sm_90a
    bare archive_helper.cu --no-offload-arch=sm_90 --offload-arch=sm_100a
    rm ours
    refuses 1 "its CUDA objects have no GPU in common" ours archive_main.o archive_helper.o
}

@test "objects from clang 23 link through a worker on LLVM 23" {
    [[ -n ${FULL:-} ]] || return 0
    local llvm
    llvm=$("$ROOT/tools/fetch-release" clang-23) || skip "needs clang-23"
    cp -a "$BUILD" newer
    MAKEFLAGS='' make -s -C "$ROOT" BUILD="$PWD/newer" NEWER_LLVM_DIR="$llvm"
    bare language.cu -DPART=1 -o one.o
    ln -s "$llvm/bin/clang-23" clang++
    PATH=$PWD:$PATH bare language.cu -DPART=2 -g -o two.o
    contains "$(readelf -p .comment two.o)" "version 23"
    PATH=$PWD/newer/bin:$PATH silently ours one.o two.o
    mv ours by_make_variable
    PATH=$PATH:$llvm/bin silently ours one.o two.o
    cmp ours by_make_variable
    same "$(kernels_by_gpu ours | wc -w)" 11
}
