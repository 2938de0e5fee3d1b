# shellcheck shell=bash
# How the tests and the GPU bundle call the real compilers.
# shellcheck source=tools/environment.sh
. "$(dirname "${BASH_SOURCE[0]}")/../tools/environment.sh"

export CASES=$ROOT/tests/cases FIXTURES=$ROOT/tests/fixtures
export CPU=--offload-targets=x86_64-pc-linux-gnu

have_toolkit() {
    [[ -x $CUDA_DIR/bin/nvcc && -f $CUDA_DIR/include/cuda_runtime.h ]]
}

clang_for_gpu() {
    clang --target=nvptx64-nvidia-cuda -march=sm_75 --cuda-feature=+ptx63 -nogpulib -ffreestanding -flto -O2 -c "$@"
}

# Builds, in the current folder, the device entry points that stock flang's objects need and that
# Debian's packages lack, and side() for each side.
build_shims() {
    clang_for_gpu "$CASES/device_shim.c" -o gpu_shim.o
    clang_for_gpu "$CASES/device_side.c" -o gpu_side.o
    llvm-ar rc libompdevice.a gpu_shim.o gpu_side.o
    clang -fPIC -O2 -c "$CASES"/{host,device}_side.c
    clang -fPIC -O2 -r "$CASES"/{device,parallel}_shim.c device_side.o -o device_shim.o
    export SHIMS=$PWD
}

# Replaces the GPU's shim with the real OpenMP device runtime, and side().
build_device_runtime() {
    llvm-link "$BUILD/lib/fatweld/nvptx64/openmp.bc" gpu_side.o -o runtime.o
    rm -f libompdevice.a
    llvm-ar rc libompdevice.a runtime.o
}

# Turns that runtime into sm_90 code. As bitcode, every link spends five seconds compiling it.
precompile_device_runtime() {
    clang --target=nvptx64-nvidia-cuda -march=sm_90 --cuda-feature=+ptx88 -nogpulib -O2 -c -x ir runtime.o -o runtime.cubin
    mv runtime.cubin runtime.o
    llvm-ar rc libompdevice.a runtime.o
}

# usage: link_openmp TARGET_FLAG ARG...
link_openmp() {
    local shim=-L$SHIMS
    [[ $1 != "$CPU" ]] || shim=$SHIMS/device_shim.o
    flang -fopenmp "$@" "$SHIMS/host_side.o" -Xoffload-linker "$shim" -Wl,-rpath,"$LLVM_DIR/lib"
}

# Compiles and links for the CPU device as a user would, with no shim but side().
launch_and_link() {
    fatweld-flang -fopenmp "$CPU" "$@" "$SHIMS/host_side.o" -Xoffload-linker "$SHIMS/device_side.o"
}

# AArch64 programs are built with the runtimes that tools/install-deps unpacks, and run in qemu.
export ARM=aarch64-unknown-linux-gnu

# Builds, in the current folder, the shims and a resource folder for flang.
build_arm_shims() {
    local libraries=resources/lib/$ARM
    clang --target=$ARM -fPIC -O2 -c "$CASES"/{host,device}_side.c
    clang --target=$ARM -fPIC -O2 -r "$CASES/device_shim.c" device_side.o -o device_shim.o
    mkdir -p $libraries
    ln -s "$(aarch64-linux-gnu-gcc -print-libgcc-file-name)" $libraries/libclang_rt.builtins.a
    ln -s "$AARCH64_ROOT"/usr/lib/llvm-19/lib/libomp.so.5 $libraries/libomp.so
    ln -s "$AARCH64_ROOT"/usr/lib/llvm-22/lib/{libomptarget.so,clang/22/lib/$ARM/libflang_rt.runtime.a} $libraries
    export SHIMS=$PWD
}

link_arm() {
    flang --target=$ARM -resource-dir "$SHIMS/resources" -Wl,--allow-shlib-undefined "$@"
}

link_arm_openmp() {
    link_arm -fopenmp --offload-targets=$ARM "$@" "$SHIMS/host_side.o" -Xoffload-linker "$SHIMS/device_shim.o"
}

on_arm() {
    qemu-aarch64 -L /usr/aarch64-linux-gnu -E LD_LIBRARY_PATH=".:$AARCH64_ROOT/usr/lib/aarch64-linux-gnu:$AARCH64_ROOT/lib/aarch64-linux-gnu" "$@"
}

# Compiles CUDA C++ to an object that holds device bitcode.
clang_cuda() {
    clang++ -fPIC -fgpu-rdc -foffload-lto --cuda-path="$CUDA_DIR" -Wno-unknown-cuda-version \
        -I"$ROOT/include" -c "$@"
}

# Compiles HIP with no ROCm installed.
clang_hip() {
    clang++ -nogpulib -nogpuinc -fhip-new-launch-api -fPIC -O2 -c "$@"
}

# The same for a source that needs none of CUDA's headers, which is much faster.
bare_cuda() {
    clang_cuda -nogpuinc -nogpulib -Xclang -target-sdk-version=12.9 --cuda-feature=+ptx88 \
        -include "$FIXTURES/bare_cuda.h" "$@"
}

# Compiles a CUDA source whose fatbin carries a device copy of shapes::circle.
nvcc_with_descriptor() {
    nvcc -Xcompiler -fPIC -DDEVICE_HAS_COPY -c "$@"
}

# Each kernel's name, registers and stack, as cuobjdump gives them.
resources_of() {
    cuobjdump -res-usage "$1" 2>&1 | awk -F '[ :]+' '$2 == "Function" { name = $3 } $2 == "REG" && $3 { print name, $3, $5 }' | sort
}

# The kernels of the first file that take more of either than in the second.
worse_kernels() {
    join <(resources_of "$1") <(resources_of "$2") | awk '$2 > $4 || $3 > $5'
}

# Runs a command on the sm_90 simulator in tests/simulator, which `make simulator` builds.
# SIMULATOR_COUNTS=FILE gets its counts as JSON, and SIMULATOR_DEVICES=N gives it N devices.
on_simulator() {
    LD_LIBRARY_PATH=$BUILD/tests/simulator${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} OMP_TARGET_OFFLOAD=mandatory \
        SIMULATOR_CACHE=${SIMULATOR_CACHE-$BUILD/tests/simulator/listings} "$@"
}

# usage: cubin_for_simulator SOURCE CUBIN FLAG...
# Compiles the device's half of CUDA C++, with libdevice but none of the toolkit's headers.
cubin_for_simulator() {
    local libdevice
    libdevice=$(dirname "$(realpath "$(type -P ptxas)")")/../nvvm/libdevice/libdevice.10.bc
    clang++ -x cuda --cuda-device-only --offload-arch=sm_90 --cuda-feature=+ptx88 -nogpuinc -nogpulib -Wno-unknown-cuda-version \
        -Xclang -mlink-builtin-bitcode -Xclang "$libdevice" -c "$1" -o "$2" "${@:3}"
}

# Builds an earlier release from the project's history, into COMMIT/build.
# usage: build_release COMMIT MAKE_ARG...
build_release() {
    mkdir "$1"
    git -C "$ROOT" archive "$1" | tar -x -C "$1"
    env -u MAKEFLAGS make -s -C "$1" BUILD=build SANITIZE= WERROR= RUNTIME_MACHINES=x86_64 "${@:2}"
}
