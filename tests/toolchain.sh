# shellcheck shell=bash
# How the tests and the GPU bundle call the real compilers.
# shellcheck source=tools/environment.sh
. "$(dirname "${BASH_SOURCE[0]}")/../tools/environment.sh"

export CASES=$ROOT/tests/cases FIXTURES=$ROOT/tests/fixtures
export CPU=--offload-targets=x86_64-pc-linux-gnu

have_toolkit() {
    [[ -x $CUDA_DIR/bin/nvcc && -f $CUDA_DIR/include/cuda_runtime.h ]]
}

# Builds, in the current folder, the device entry points that Debian's packages lack.
build_shims() {
    clang -fPIC -O2 -c "$CASES/device_shim.c" "$CASES/host_side.c"
    clang --target=nvptx64-nvidia-cuda -march=sm_75 --cuda-feature=+ptx63 -nogpulib -flto -O2 -c "$CASES/device_shim.c" -o gpu_shim.o
    llvm-ar rc libompdevice.a gpu_shim.o
    export SHIMS=$PWD
}

# usage: link_openmp TARGET_FLAG ARG...
link_openmp() {
    local shim=-L$SHIMS
    [[ $1 != "$CPU" ]] || shim=$SHIMS/device_shim.o
    flang -fopenmp "$@" "$SHIMS/host_side.o" -Xoffload-linker "$shim" -Wl,-rpath,"$LLVM_DIR/lib"
}

# Compiles CUDA C++ to an object that holds device bitcode.
clang_cuda() {
    clang++ -fPIC -fgpu-rdc -foffload-lto --cuda-path="$CUDA_DIR" -Wno-unknown-cuda-version \
        -I"$ROOT/include" -c "$@"
}

# Compiles a CUDA source whose fatbin carries a device copy of shapes::circle.
nvcc_with_descriptor() {
    nvcc -Xcompiler -fPIC -DDEVICE_HAS_COPY -c "$@"
}
