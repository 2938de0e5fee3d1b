#!/usr/bin/env bats
# Object-oriented Fortran through fatweld-flang: calls of every kind, across units and libraries, on
# the CPU device and as sm_90 code on the simulator. There is no shim but side().
load helpers

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    have flang clang || return 0
    build_shims
}

setup() {
    enter_test_folder
    needs flang clang ptxas nvdisasm device-runtime
    OBJECTS=$CASES/objects
    export FATWELD_LD=lld
}

GPU=--offload-arch=sm_90

link_for_gpu() {
    fatweld-flang -fopenmp $GPU "$@" "$SHIMS/host_side.o" -Xoffload-linker "$SHIMS/gpu_side.o"
}

# usage: prints_on_gpu ANSWER ARG... No kernel may read the host.
prints_on_gpu() {
    silently link_for_gpu "${@:2}"
    same "$2 on the GPU: $(SIMULATOR_COUNTS=counts.json on_simulator ./a.out | xargs)" "$2 on the GPU: $1"
    same "$(jq -c '[.host_reads, .registered_ranges]' counts.json)" '[0,0]'
    fatweld check a.out
}

# usage: prints ANSWER SOURCE... make test gives each device one level, and make test-full both.
prints() {
    for level in -O0 ${FULL:+-O2}; do
        silently launch_and_link "$level" "${@:2}"
        same "$level: $(./a.out | xargs)" "$level: $1"
        fatweld check a.out
    done
    for level in ${FULL:+-O0} -O2; do
        prints_on_gpu "$1" "$level" "${@:2}"
    done
}

# Writes each module and the program of a source to a file of its own, and lists those.
split_units() {
    awk '/^(module|program) / { name = $2 ".f90"; print name } name { print >name }' "$1"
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

@test "generic, private, nopass and operator bindings work from another unit" {
    mapfile -t units < <(split_units "$FIXTURES/operators.f90")
    prints '40 41 71 1141 2241 1341 3441 1551' "${units[@]}"
}

@test "the other object cases print on the simulator what they print on the CPU device" {
    for name in empty_base extension_data parallel_data parallel_loop unlimited; do
        silently launch_and_link "$OBJECTS/$name.f90"
        prints_on_gpu "$(./a.out | xargs)" -O2 "$OBJECTS/$name.f90"
    done
    for name in type_is both_sides class_is dispatch finaliser initialiser; do
        prints_on_gpu "$(right_answer $name | xargs)" -O2 "$CASES/$name.f90"
    done
}

@test "an override needs no directive" {
    # shellcheck disable=SC2016
    sed '/!$omp declare target/d' "$OBJECTS/deferred.f90" >plain.f90
    prints 11 plain.f90
}

@test "a type that missed the launcher is named by the link, and stops the run if it is called" {
    write_override ''
    sed '/^use own/,$d' override.f90 >own.f90
    cat >>own.f90 <<'END'
subroutine make(x)
  use own
  class(t), allocatable :: x
  allocate (u :: x)
end
END
    cat >main.f90 <<'END'
use m
interface
  subroutine make(x)
    import
    class(t), allocatable :: x
  end
end interface
class(t), allocatable :: x
call make(x)
print *, on_device(x)
end
END
    flang -fsyntax-only "$OBJECTS/library.f90"
    flang -c own.f90
    for link in launch_and_link link_for_gpu; do
        # In one object with the launcher's code, the type is as much a stranger.
        $link -O2 -c main.f90 2>/dev/null
        ld -r main.o own.o -o both.o
        run -0 $link -O2 "$OBJECTS/library.f90" both.o
        [[ $output == *"given its own::u, the "*" code of a.out would stop, for want of device code for own::g"* ]]
        run -1 fatweld check a.out
        if [[ $link == link_for_gpu ]]; then run ! on_simulator ./a.out; else run ! ./a.out; fi
        [[ $output == *"a type that its device link did not see"*u* ]]
    done
}

@test "HLFIR that is not as expected gets a message, and no object" {
    # flang, but for a change to the device's HLFIR.
    mkdir other
    cat >other/flang <<END
#!/bin/bash
[[ \$1 == -fc1 ]] || { "$LLVM_DIR/bin/flang" "\$@" 2>&1 | sed 's#^ "[^"]*/flang" "-fc1"# "$PWD/other/flang" "-fc1"#' >&2; exit; }
"$LLVM_DIR/bin/flang" "\$@" || exit
[[ \$* != *-emit-hlfir* ]] || find tmp -type f -name '*-filtering.mlir' -exec sed -i "\$CHANGE" {} +
END
    chmod +x other/flang
    CHANGE='' fatweld compile other/flang -fopenmp "$CPU" -c "$OBJECTS/host_only_binding.f90" -o /dev/null
    for change in 's/ : () -> ()/ :: ()/' 's/method = "volume"/method = "other"/' \
        's/"builtin.module"/module/'; do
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
    run -0 fatweld-flang override.f90 "$PWD/libm_.so" "$SHIMS/host_side.o"
    contains "$output" "a.out: given its own::u, the x86_64-pc-linux-gnu code of $PWD/libm_.so would stop, for want of device code for own::g; declare"
    run -1 fatweld check a.out libm_.so
    contains "$output" "a.out: given its own::u,"

    link_for_gpu -O2 -fPIC -shared "$OBJECTS/library.f90" -o libm_.so
    run -0 link_for_gpu -O2 override.f90 "$PWD/libm_.so"
    contains "$output" "given its own::u, the sm_90 code of $PWD/libm_.so would stop, for want of device code for own::g; a GPU cannot call"
    run -1 fatweld check --json a.out libm_.so
    contains "$output" '"own::u"'
    run ! on_simulator ./a.out
    contains "$output" "a type that its device link did not see"
    silently fatweld-flang -O2 "$OBJECTS/library_main.f90" "$PWD/libm_.so"
    same "$(on_simulator ./a.out)" " 11"

    # The advice cures it.
    fatweld-flang -O2 -fopenmp $GPU -c "$OBJECTS/library.f90"
    ar rc libstatic.a library.o
    prints_on_gpu '51 11' -O2 override.f90 libstatic.a
}

@test "procedure pointers from the host work as components and as arguments, from any unit" {
    prints 11 "$OBJECTS/procedure_pointer.f90"
    mapfile -t units < <(split_units "$FIXTURES/procedure_pointers.f90")
    prints '21 61 81' "${units[@]}"
    link_openmp "$CPU" -O2 "$OBJECTS/procedure_pointer.f90" -fuse-ld=fatweld
    run -1 fatweld check a.out
    contains "$output" "would call host code"
}

@test "many procedures, internal ones too, are told apart through pointers" {
    prints "$(flang "$FIXTURES/callbacks.f90" -fuse-ld=lld -Wl,-z,execstack -o host && ./host | xargs)" \
        "$FIXTURES/callbacks.f90" -Wl,-z,execstack
}

@test "objects are allocated, assigned and finalised on the device, by the device's procedures" {
    prints 51121 "$OBJECTS/device_allocate.f90"
}

@test "the device library runs OpenMP's constructs on the CPU device, and yields to a real one" {
    OMP_NUM_THREADS=4 prints '500500 150 285 1 0 2' "$FIXTURES/constructs.f90"
    echo 'int puts(const char *); void __kmpc_target_deinit(void) { puts("real"); }' >real.c
    clang -fPIC -c real.c
    launch_and_link -O2 "$OBJECTS/host_call.f90" -Xoffload-linker real.o
    contains "$(./a.out)" real
}

@test "the type enquiries answer as flang's runtime does" {
    flang "$FIXTURES/enquiries.f90" -fuse-ld=lld -o real
    prints "$(./real | xargs)" "$FIXTURES/enquiries.f90"
}

@test "generated programs with overrides across units and libraries agree with their host-only runs" {
    needs python3
    run -0 "$ROOT/tests/programs/compare" 1 "$([[ -n ${FULL:-} ]] && echo 200 || echo 3)" --bindings
    contains "$output" " agree, 0 differ"
}
