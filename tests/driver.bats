#!/usr/bin/env bats
# Cubins in OpenMP programs: the real libomptarget hands them to a stand-in driver,
# and nvdisasm says what they hold.
load helpers

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    have flang clang || return 0
    build_shims
    build_standins
}

# usage: build SM CASE ARG...
build() {
    needs flang clang ptxas nvlink nvdisasm
    export STANDIN_SM=$1
    link_openmp --offload-arch="sm_$1" "$CASES/$2.f90" -fuse-ld=fatweld "${@:3}"
}

@test "an sm_90 cubin holds this process's address of the descriptor, run after run" {
    build 90 type_is -O2
    local bases=()
    for _ in 1 2 3; do
        on_standin ./a.out
        loaded_cubin_is_patched a.out _QMshapesEXdtXcircle
        bases+=("$(base_of a.out)")
    done
    (($(printf '%s\n' "${bases[@]}" | sort -u | wc -l) > 1))
}

@test "the section's pages are registered once, before the launch, and unregistered at exit" {
    build 90 type_is -O2
    on_standin ./a.out
    same "$(grep -c '^register-pages' calls.log)" 1
    same "$(grep -E -o '^(un)?register-pages|^launch' calls.log | xargs)" "register-pages launch unregister-pages"
    grep -Fx "$(registration_of a.out)" calls.log
}

@test "cubins with and without addends in their relocations are patched, sm_75 to sm_89" {
    for sm in 75 80 86 89; do
        build $sm both_sides -O0
        on_standin ./a.out
        loaded_cubin_is_patched a.out _QMcellsEXdtXwall
        loaded_cubin_is_patched a.out _QMcellsEXdtXfluid
        lacks "$(nvdisasm loaded.cubin)" "(_QMcellsEXdtXcell)"
    done
}

@test "a cubin in a shared library is patched" {
    build 90 type_is -O0 -fPIC -shared -o libprogram.so
    gcc -L. -lprogram -Wl,-rpath,"$PWD"
    on_standin ./a.out
    loaded_cubin_is_patched libprogram.so _QMshapesEXdtXcircle
    grep -Fx "$(registration_of libprogram.so)" calls.log
}

@test "a linked cubin with a second copy of its code is not patched, and the link says so" {
    needs flang clang ptxas nvlink nvdisasm
    for sm in 100 120; do
        run -0 build $sm type_is -O2
        contains "$output" "sm_$sm image: shapes::circle stays private to the device: the cubin holds a second copy"
        STANDIN_SM=$sm on_standin ./a.out
        contains "$(nvdisasm loaded.cubin)" "32@lo(_QMshapesEXdtXcircle)"
    done
}

@test "a kernel that dispatches keeps its types private; one that only selects does not" {
    needs flang clang ptxas nvlink nvdisasm
    # With iso_c_binding, flang's device code refers to a constant that nothing defines.
    sed '/use iso_c_binding/d; s/(c_int)//' "$CASES/dispatch.f90" >dispatch.f90
    CASES=$PWD run -0 build 90 dispatch -O0
    contains "$output" "tools::drill, tools::tool stay private to the device: a kernel reaches _QMtoolsPuse_tool"
    silently build 90 bindings_only -O0
    on_standin ./a.out
    loaded_cubin_is_patched a.out _QMfiguresEXdtXcircle
}

@test "with no driver the program falls back to the host, in silence" {
    build 90 type_is -O2
    same "$(CUDA_VISIBLE_DEVICES='' OMP_TARGET_OFFLOAD=default ./a.out 2>&1)" "$(right_answer type_is)"
}

@test "with offloading off, or no image for the GPU, it leaves the driver alone" {
    build 90 type_is -O2
    link_openmp --offload-arch=sm_90 -O2 "$CASES/type_is.f90" -o stock
    retrofit stock retrofitted
    for program in a.out retrofitted; do
        for setting in OMP_TARGET_OFFLOAD=disabled STANDIN_SM=75; do
            OMP_TARGET_OFFLOAD=default on_standin env $setting LD_DEBUG=bindings ./$program 2>bindings
            lacks "$(cat bindings)" cuMemHostRegister
            touch calls.log
            lacks "$(cat calls.log)" context
        done
    done
}

@test "it takes a context only on a GPU that libomptarget uses" {
    build 90 type_is -O2
    STANDIN_DEVICES=2 STANDIN_OLD_GPUS=1 on_standin ./a.out
    same "$(grep '^context' calls.log)" "context on device 1"
    grep -Fx "$(registration_of a.out)" calls.log
    flang -O2 -fopenmp "$CPU" -c "$CASES/type_is.f90" -o cpu.o
    flang -O2 -fopenmp --offload-arch=sm_90 -c "$CASES/type_is.f90"
    for object in cpu type_is; do
        llvm-objcopy --dump-section .llvm.offloading=$object.images $object.o
    done
    cat cpu.images type_is.images >both.images
    llvm-objcopy --update-section .llvm.offloading=both.images cpu.o
    flang -fopenmp "$CPU" cpu.o -Xoffload-linker-x86_64-pc-linux-gnu "$SHIMS/device_shim.o" -Xoffload-linker -L"$SHIMS" \
        -Xoffload-linker-nvptx64-nvidia-cuda -lompdevice -Wl,-rpath,"$LLVM_DIR/lib" -fuse-ld=fatweld
    contains "$(fatweld inspect a.out)" sm_90
    same "$(STANDIN_SM=75 on_standin ./a.out)" "$(right_answer type_is)"
    lacks "$(cat calls.log)" context
}

@test "a GPU that cannot read host memory gets one warning, unless it needs no registration" {
    build 90 type_is -O2
    for fault in STANDIN_READS_REGISTERED=0 STANDIN_REGISTER_ERROR=801; do
        run -0 on_standin env $fault ./a.out
        same "$(grep -c "cannot read the host's type info" <<<"$output")" 1
        run -0 on_standin env $fault STANDIN_READS_ALL=1 ./a.out
        lacks "$output" warning
    done
}

@test "each GPU that libomptarget uses is asked whether it can read host memory, and no other" {
    build 90 type_is -O2
    export STANDIN_DEVICES=3 STANDIN_READS_REGISTERED=0
    run -0 on_standin env STANDIN_ODD_GPU=2 ./a.out
    same "$(grep -o 'GPU [0-9]* cannot read' <<<"$output")" "GPU 2 cannot read"
    run -0 on_standin env STANDIN_ODD_GPU=0 STANDIN_OLD_GPUS=1 ./a.out
    lacks "$output" warning
}

@test "registered pages outlive the program's context, which stays the current one" {
    needs flang clang
    clang -I"$ROOT/include" -c "$FIXTURES/own_context.c"
    printf '%s\n' 'module shapes' 'type circle' 'end type' end | flang -x f95 -ffree-form -c - -o shapes.o
    flang own_context.o shapes.o -L"$DRIVER" -lcuda -fuse-ld=fatweld -Wl,--fatweld-share-types=all
    for kind in primary created; do
        STANDIN_DEVICES=2 FATWELD_ACTIVATE=manual on_standin ./a.out $kind
        same "$(calls)" "register-pages unregister-pages"
        same "$(grep '^context' calls.log)" "context on device 1"
    done
}

@test "share-types=all registers the types of a file that has no device code" {
    needs flang clang
    flang "$CASES/type_is.f90" -fuse-ld=fatweld -Wl,--fatweld-share-types=all
    on_standin ./a.out
    grep -Fx "$(registration_of a.out)" calls.log
}

@test "the empty slots that fatweld device makes are filled in an OpenMP image" {
    needs flang clang ptxas nvlink llvm-offload-binary llvm-objcopy
    flang -O2 -fopenmp --offload-arch=sm_90 -c "$CASES/type_is.f90"
    flang -O2 -fopenmp --offload-arch=sm_90 --offload-device-only -emit-llvm -c "$CASES/type_is.f90" -o unit.bc
    fatweld device unit.bc -o unit.cubin
    llvm-offload-binary -o unit.offload --image=file=unit.cubin,triple=nvptx64-nvidia-cuda,arch=sm_90,kind=openmp
    llvm-objcopy --update-section .llvm.offloading=unit.offload type_is.o
    silently link_openmp --offload-arch=sm_90 type_is.o -fuse-ld=fatweld
    on_standin ./a.out
    grep -E "^device 0 has $SLOT $(address_of a.out _QMshapesEXdtXcircle "$(base_of a.out)")$" calls.log
}
