#!/usr/bin/env bats
# Object-oriented Fortran through fatweld-flang: calls of every kind on the CPU device, across
# units and libraries, with no shim but side(); and the same programs linked for sm_90.
load helpers

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    have flang clang || return 0
    build_shims
    have device-runtime ptxas || return 0
    build_device_runtime
    [[ -n ${FULL:-} ]] || precompile_device_runtime
}

setup() {
    enter_test_folder
    needs flang clang
    OBJECTS=$CASES/objects
}

GPU=--offload-arch=sm_90

# usage: prints ANSWER SOURCE...
prints() {
    for level in -O0 -O2; do
        silently launch_and_link $level "${@:2}"
        same "$level: $(./a.out | xargs)" "$level: $1"
        fatweld check a.out
    done
}

# Writes each module and the program of a source to a file of its own, and lists those.
split_units() {
    awk '/^(module|program) / { name = $2 ".f90"; print name } name { print >name }' "$1"
}

link_for_gpu() {
    needs device-runtime ptxas nvlink
    fatweld-flang -fopenmp $GPU "$@" "$SHIMS/host_side.o" -Xoffload-linker -L"$SHIMS"
}

# An executable that overrides the binding which the kernel of library.f90 calls.
# usage: write_override DIRECTIVE
write_override() {
    cat >override.f90 <<END
module own
  use m
  type, extends(t) :: u
    integer :: more = 50
  contains
    procedure :: f => g
  end type
contains
  integer function g(x)
    $1
    class(u), intent(in) :: x
    g = x%more + side()
  end function
end module
use own
type(u) :: x
type(t) :: y
integer :: r(2)
r = [on_device(x), on_device(y)]
print *, r
end
END
}

@test "deferred bindings, other units' bindings and a call on the host compile, and are right" {
    run ! flang -fopenmp "$CPU" -c "$OBJECTS/deferred.f90"
    contains "$output" "cannot find binding"
    prints 11 "$OBJECTS/deferred.f90"
    prints 101 "$OBJECTS"/other_unit_{types,main}.f90
    prints 3 "$OBJECTS/host_call.f90"
}

@test "a binding for the host alone moves no other, and draws no warning" {
    prints '11 21' "$OBJECTS/host_only_binding.f90"
    prints '' "$OBJECTS/false_warning.f90"
}

@test "a unit whose own text shows no sign of its calls gets whole tables too" {
    echo "include 'host_only_binding.f90'" >outer.f90
    prints '11 21' -I"$OBJECTS" outer.f90
}

@test "text that looks like HLFIR's types stays as it is in device code" {
    cat >text.f90 <<'END'
module m
  type t
  contains
    procedure, nopass :: letter
  end type
contains
  character function letter(i)
    !$omp declare target
    character(*), parameter :: text = '\"!fir.type<a>!fir.type<\'
    letter = text(i:i)
  end function
end module
use m
class(t), allocatable :: x
character :: letters(25)
allocate(x)
!$omp target map(to: x) map(from: letters)
do i = 1, 25
  letters(i) = x%letter(i)
end do
!$omp end target
print '(25a)', letters
end
END
    silently launch_and_link text.f90
    same "$(./a.out)" $'\\"!fir.type<a>!fir.type<\\'
}

@test "a container of objects is called through in a parallel loop" {
    prints '201 201 201 201 2 2 2 2 101 201 101 201 1 2 1 2' "$OBJECTS/containers.f90"
}

@test "generic, private, nopass and operator bindings work from another unit, also with -g" {
    mapfile -t units < <(split_units "$FIXTURES/operators.f90")
    prints '40 41 71 1141 2241 1341 3441 1551' "${units[@]}"
    for object in first.o second.o; do
        fatweld-flang -g -O2 -fopenmp "$CPU" -c operators.f90 -o $object
    done
    cmp first.o second.o
    fatweld extract first.o -o device
    contains "$(llvm-dwarfdump --debug-info device/* | grep -A4 DW_TAG_compile_unit)" '"operators.f90")'
}

@test "the tables are whole with -save-temps, and in the bitcode that -emit-llvm gives" {
    needs ptxas
    local device_only=(-fopenmp "$GPU" --offload-device-only)
    fatweld-flang "${device_only[@]}" -save-temps -S "$OBJECTS/host_only_binding.f90" -o saved.ptx
    same "$(grep -oE '__fatweld_calls_[a-z0-9_]*' saved.ptx | sort -u | xargs)" \
        '__fatweld_calls_0_area __fatweld_calls_2_volume'
    contains "$(cat saved.ptx)" __fatweld_callee_2
    silently fatweld-flang "${device_only[@]}" -emit-llvm -c "$OBJECTS/deferred.f90" -o deferred.bc
}

@test "a called binding that no type has for the device is named by the link and by check" {
    # shellcheck disable=SC2016
    sed '/function p_ideal/{n;d}' "$OBJECTS/deferred.f90" >forgotten.f90
    for level in -O0 -O2; do
        run -0 launch_and_link $level forgotten.f90
        contains "$output" "m::ideal stays private to the device: a type-bound call on the device could reach a procedure that has no device version"
        run -1 fatweld check a.out
        contains "$output" "given its m::ideal, the x86_64-pc-linux-gnu code of a.out would call a host procedure"
    done
}

@test "HLFIR that is not as expected gets a message, and no object" {
    # flang, but for a change to the device's HLFIR.
    mkdir other
    cat >other/flang <<END
#!/bin/bash
[[ \$1 == -fc1 ]] || { "$LLVM_DIR/bin/flang" "\$@" 2>&1 | sed 's#^ "[^"]*/flang" "-fc1"# "$PWD/other/flang" "-fc1"#' >&2; exit; }
"$LLVM_DIR/bin/flang" "\$@" || exit
[[ \$* != *-emit-hlfir*-is-target-device* ]] || sed -i "\$CHANGE" "\$(printf '%s\n' "\$@" | grep -A1 -x -- -o | tail -n 1)"
END
    chmod +x other/flang
    fatweld compile other/flang -fopenmp "$CPU" -c "$OBJECTS/host_only_binding.f90" -o /dev/null
    for change in 's/fir.dt_entry/fir.binding/' 's/method = "volume", proc/method = "other", proc/' \
        's/fir.type_info/fir.table/' 's/"builtin.module"/module/'; do
        CHANGE=$change run -1 fatweld compile other/flang -fopenmp "$CPU" -c "$OBJECTS/host_only_binding.f90"
        contains "$output" "host_only_binding.f90: fatweld cannot follow this flang's HLFIR"
        [[ ! -e host_only_binding.o ]]
    done
}

@test "a library's kernel calls its own device procedure, though the optimiser drops its type info" {
    for level in -O0 -O2; do
        silently launch_and_link $level -fPIC -shared "$OBJECTS/library.f90" -o libm_.so
        silently fatweld-flang $level "$OBJECTS/library_main.f90" "$PWD/libm_.so"
        same "$(./a.out)" " 11"
        same "$(fatweld check libm_.so)" "libm_.so: no findings; fatweld has been through it"
    done
    link_openmp "$CPU" -O2 -fPIC -shared "$OBJECTS/library.f90" -o stock.so
    run -1 fatweld check stock.so
    contains "$output" "would call host code, given an object or a procedure pointer from the host"
}

@test "on the CPU device a library's kernel reaches an executable's override" {
    write_override "!\$omp declare target"
    for level in -O0 -O2; do
        launch_and_link $level -fPIC -shared "$OBJECTS/library.f90" -o libm_.so
        silently launch_and_link $level override.f90 "$PWD/libm_.so"
        same "$(./a.out | xargs)" '51 11'
        fatweld check a.out libm_.so
    done
}

@test "an override that a library's kernel cannot reach is named by the link and by check" {
    write_override ''
    launch_and_link -O2 -fPIC -shared "$OBJECTS/library.f90" -o libm_.so
    run -0 fatweld-flang override.f90 "$PWD/libm_.so"
    contains "$output" "a.out: given its own::u, the x86_64-pc-linux-gnu code of $PWD/libm_.so would call a host procedure; declare"
    run -1 fatweld check a.out libm_.so
    contains "$output" "a.out: given its own::u,"

    write_override "!\$omp declare target"
    link_for_gpu -O2 -fPIC -shared "$OBJECTS/library.f90" -o libm_.so
    run -0 link_for_gpu -O2 override.f90 "$PWD/libm_.so"
    contains "$output" "given its own::u, the sm_90 code of $PWD/libm_.so would call a host procedure; a GPU cannot call"
    run -1 fatweld check --json a.out libm_.so
    contains "$output" '"own::u"'
    run -0 fatweld-flang -O2 "$OBJECTS/library_main.f90" "$PWD/libm_.so"
    contains "$output" "may be given its m::t, on pages that nobody registers"

    # The advice cures it.
    fatweld-flang -O2 -fopenmp $GPU -c "$OBJECTS/library.f90"
    ar rc libstatic.a library.o
    run -0 link_for_gpu -O2 override.f90 libstatic.a
    lacks "$output" fatweld
    fatweld check a.out
}

@test "procedure pointers from the host work as components and as arguments, from any unit" {
    prints 11 "$OBJECTS/procedure_pointer.f90"
    mapfile -t units < <(split_units "$FIXTURES/procedure_pointers.f90")
    prints '21 61 81' "${units[@]}"
    link_openmp "$CPU" -O2 "$OBJECTS/procedure_pointer.f90" -fuse-ld=fatweld
    run -1 fatweld check a.out
    contains "$output" "would call host code"
}

@test "for a GPU, a procedure that may be dead code is not pinned, and a pointer to one is named" {
    needs device-runtime ptxas nvlink
    mapfile -t units < <(split_units "$FIXTURES/procedure_pointers.f90")
    run -0 link_for_gpu -O2 "${units[@]}"
    contains "$output" "sm_90 image: a procedure pointer that the host sets to _QMformulasPdoubled or _QMformulasPtripled would call host code; take its address"
    run -1 fatweld check a.out
    contains "$output" _QMformulasPdoubled
    sed -i 's/^end module/subroutine keep(r)\ntype(rule) :: r\nr%apply => doubled\nr%apply => tripled\nend subroutine\n&/' formulas.f90
    run -0 link_for_gpu -O2 "${units[@]}"
    lacks "$output" fatweld
    fatweld check a.out
    printf 'module m\ncontains\nsubroutine unused\n!%s declare target\nprint *, 1\nend\nend\n' "\$omp" >dead.f90
    link_for_gpu -O2 dead.f90 "$ROOT/tests/gpu/control.f90"
}

@test "objects are allocated and assigned on the device; a finaliser keeps its type private" {
    sed '/final ::/d; s/^    deallocate(y)/    deallocate(y)\n    y = x\n    count = y%f()/' "$OBJECTS/device_allocate.f90" >no_finaliser.f90
    prints 51111 no_finaliser.f90
    for level in -O0 -O2; do
        run -0 launch_and_link $level "$OBJECTS/device_allocate.f90"
        [[ $output == *"m::u stays private to the device: a kernel reaches _FortranA"*"the host's finaliser"* ]]
        run -1 fatweld check a.out
        contains "$output" "m::u is split between host and device; sharing is not safe"
    done
}

@test "the device library runs OpenMP's constructs on the CPU device, and yields to a real one" {
    OMP_NUM_THREADS=4 prints '500500 150 285 1 0 2' "$FIXTURES/constructs.f90"
    echo 'int puts(const char *); void __kmpc_target_deinit(void) { puts("real"); }' >real.c
    clang -fPIC -c real.c
    launch_and_link -O2 "$OBJECTS/host_call.f90" -Xoffload-linker real.o
    contains "$(./a.out)" real
}

@test "the GPU's type enquiries link, and built for the CPU they answer as flang's runtime does" {
    flang "$FIXTURES/enquiries.f90" -o real
    clang -O2 -I"$ROOT/src" -fPIC -c "$ROOT/src/devicelib/fortran_gpu.c"
    flang "$FIXTURES/enquiries.f90" fortran_gpu.o -Wl,--allow-multiple-definition -o ours
    same "$(./ours)" "$(./real)"
    prints "$(./real | xargs)" "$FIXTURES/enquiries.f90"
    needs device-runtime ptxas nvlink
    run ! link_openmp $GPU "$FIXTURES/enquiries.f90"
    contains "$output" _FortranAClassIs
    silently link_for_gpu "$FIXTURES/enquiries.f90"
}

@test "each program with no I/O or allocation on the device links for sm_90 over the real runtime" {
    needs device-runtime ptxas nvlink
    for name in containers deferred empty_base extension_data host_call host_only_binding \
        other_unit_{types,main} parallel_loop procedure_pointer unlimited library partial_link; do
        for level in ${FULL:+-O0} -O2; do
            local others=()
            [[ $name != other_unit_main ]] || others=("$OBJECTS/other_unit_types.f90")
            run -0 link_for_gpu "$level" -fPIC -shared "${others[@]}" "$OBJECTS/$name.f90"
            lacks "$output" fatweld
            fatweld check a.out
        done
    done
}

@test "generated programs with overrides across units and libraries agree with their host-only runs" {
    needs python3
    run -0 "$ROOT/tests/programs/compare" 1 "$([[ -n ${FULL:-} ]] && echo 200 || echo 3)" --bindings
    contains "$output" " agree, 0 differ"
}
