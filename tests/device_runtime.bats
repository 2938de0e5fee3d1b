#!/usr/bin/env bats
# Parallel kernels for sm_90, linked with LLVM's real OpenMP device runtime.
load helpers

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    have flang clang device-runtime || return 0
    build_shims
    build_device_runtime
    build_standins
}

GPU=--offload-arch=sm_90

# flang takes no -foffload-lto, so the unit's bitcode is put in its object, and clang links that.
# usage: link_with_lto LEVEL SOURCE
link_with_lto() {
    flang "$1" -fopenmp $GPU -c "$2" -o unit.o
    flang "$1" -fopenmp $GPU --offload-device-only -emit-llvm -c "$2" -o unit.bc
    llvm-offload-binary -o unit.offload --image=file=unit.bc,triple=nvptx64-nvidia-cuda,arch=sm_90,kind=openmp,feature=+ptx88
    llvm-objcopy --update-section .llvm.offloading=unit.offload unit.o
    clang "$1" -fopenmp $GPU -foffload-lto -Wno-unknown-cuda-version -fuse-ld=fatweld unit.o "$SHIMS/host_side.o" \
        -Xoffload-linker -L"$SHIMS" "$LLVM_DIR"/lib/clang/22/lib/x86_64*/libflang_rt.runtime.a -lm -Wl,-rpath,"$LLVM_DIR/lib"
}

link_without_lto() {
    link_openmp $GPU "$@" -fuse-ld=fatweld
}

# A kernel in generic mode, whose workers wait for bodies, and a reduction. CALL is a statement.
write_nested() {
    sed '/^program/,$d' "$CASES/objects/containers.f90" >nested.f90
    cat >>nested.f90 <<END
use types
class(base), allocatable :: x
integer :: i, j, r(4), total
allocate(a_t :: x)
!\$omp target teams distribute map(to: x) map(from: r)
do j = 1, 2
  r(j) = 0
  !\$omp parallel do
  do i = 1, 4
    r(i) = $1
  end do
end do
total = 0
!\$omp target teams distribute parallel do reduction(+: total) map(to: x)
do i = 1, 4
  total = total + which(x)
end do
end
END
}

@test "the manual's line links objects from stock flang, which then run right" {
    needs flang device-runtime ptxas nvlink nvdisasm
    sed '/^program/,$d' "$CASES/objects/parallel_data.f90" >shapes.f90
    sed -n '/^program/,$p' "$CASES/objects/parallel_data.f90" >main.f90
    flang -O2 -fopenmp $GPU -c shapes.f90 main.f90
    grep -B 1 -e --print-device-lib-dir "$ROOT/docs/linking.md" | grep -A 1 '^flang ' >link.sh
    silently bash -e link.sh
    same "$(on_simulator ./a.out)" "$(right_answer parallel_data)"
}

@test "the example and a kernel that needs the runtime link for the oldest and the newest GPUs" {
    needs flang device-runtime ptxas nvdisasm
    printf '%s\n' 'subroutine add_up(total)' "!\$omp target teams distribute parallel do reduction(+: total)" \
        'do i = 1, 9' 'total = total + i' 'end do' end >add_up.f90
    silently fatweld-flang -O2 -fopenmp --offload-arch=sm_75,sm_100,sm_120 add_up.f90 \
        "$ROOT"/examples/heat/{material,solids,wall,main}.f90
    for sm in 75 100 120; do
        fatweld extract a.out --arch sm_$sm -o $sm
        nvdisasm $sm/*.cubin >listing
        grep -E "\.target\s+sm_$sm" listing
        same "$(grep -c '^\.text\.__omp_offloading' listing)" 3
    done
}

@test "a toolchain that has its own runtime keeps it" {
    needs flang clang device-runtime ptxas nvdisasm
    mkdir -p lib/nvptx64-nvidia-cuda
    echo 'int omp_get_num_teams(void) { return 42; }' | clang_for_gpu -x c - -o changed.o
    llvm-link "$BUILD/lib/fatweld/nvptx64/openmp.bc" --override changed.o -o runtime.o
    llvm-ar rc lib/nvptx64-nvidia-cuda/libompdevice.a runtime.o
    printf '%s\n' 'use omp_lib' "!\$omp target map(from: n)" 'n = omp_get_num_teams()' "!\$omp end target" \
        'print "(i0)", n' end >teams.f90
    fatweld-flang -O2 -fopenmp $GPU -c teams.f90
    fatweld-flang -fopenmp $GPU teams.o -o ours
    fatweld-flang -fopenmp $GPU teams.o -Llib -o theirs
    same "$(on_simulator ./ours) $(on_simulator ./theirs)" "1 42"
}

@test "the runtime's calls to outlined bodies keep no type private, inlined or not" {
    needs flang clang device-runtime ptxas nvlink nvdisasm
    write_nested 'which(x)'
    for link in link_without_lto link_with_lto; do
        for level in ${FULL:+-O0} -O2; do
            echo "$link $level"
            silently $link "$level" "$CASES/objects/parallel_loop.f90"
            on_standin ./a.out
            loaded_cubin_is_patched a.out _QMmEXdtXcircle
            fatweld check a.out
        done
        run -0 $link -O2 nested.f90
        lacks "$output" fatweld
        on_standin ./a.out
        loaded_cubin_is_patched a.out _QMtypesEXdtXa_t
    done
}

@test "a type-bound call inside such a body is still seen, inlined or not" {
    needs flang clang device-runtime ptxas nvlink
    write_nested 'x%f()'
    for link in link_without_lto link_with_lto; do
        run -0 $link -O2 nested.f90
        contains "$output" "types::base stay private to the device: a kernel reaches"
        lacks "$output" "reaches __kmpc_target_init"
    done
}

@test "a stripped program with a parallel kernel is retrofitted" {
    needs flang clang device-runtime ptxas nvlink nvdisasm
    link_openmp $GPU -O2 "$CASES/objects/parallel_data.f90" -o named
    strip named -o a.out
    retrofit a.out a.out
    on_standin ./a.out
    nvdisasm loaded.cubin >code
    lacks "$(grep MOV code)" "(_QMshapesEXdtXsquare)"
    contains "$(cat code)" "$(printf '%#x ;' $(($(address_of named _QMshapesEXdtXsquare "$(base_of a.out)") >> 32)))"
    fatweld check a.out
}
