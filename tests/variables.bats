#!/usr/bin/env bats
# Libraries with no directive, and the variables with static storage that their procedures use.
load helpers

GPU=--offload-arch=sm_90 SOURCES=$FIXTURES/variables

setup() {
    enter_test_folder
    needs flang device-runtime ptxas nvdisasm
    export LD_LIBRARY_PATH=$PWD${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
}

# usage: offload TARGET_FLAG ARG...
offload() {
    silently fatweld-flang -fopenmp -fPIC "$@"
}

# usage: on TARGET_FLAG COMMAND...
on() {
    if [[ $1 == "$GPU" ]]; then on_simulator "${@:2}"; else "${@:2}"; fi
}

# Prints the pairs of a target and a level: those given, or with FULL all four.
settings() {
    if [[ -n ${FULL:-} ]]; then printf '%s\n' {"$CPU","$GPU"}\ -O{0,2}; else printf '%s\n' "$@"; fi
}

# Links main.o with library.o, and runs it. usage: linked_as WAY TARGET_FLAG LEVEL
linked_as() {
    rm -f libunit.*
    set -- "$@" -Wl,--no-warn-execstack # an internal procedure's, on the host
    case $1 in
    first) offload "${@:2}" library.o main.o ;;
    last) offload "${@:2}" main.o library.o ;;
    archive) ar rc libunit.a library.o && offload "${@:2}" main.o -L. -lunit ;;
    shared) offload "${@:2}" -shared library.o -o libunit.so && offload "${@:2}" main.o -L. -lunit ;;
    esac >&2 && on "$2" ./a.out
}

# Makes library.f90 and main.f90. A case in one file is cut after its last module.
split_case() {
    local folder=$CASES/unchanged last
    if [[ -f $folder/$1_main.f90 ]]; then
        cp "$folder/$1_main.f90" main.f90
        cp "$(find "$folder" -name "$1*" ! -name '*_main.f90')" library.f90
    else
        last=$(grep -nE '^end (sub)?module' "$folder/$1.f90" | tail -n 1 | cut -d: -f1)
        head -n "$last" "$folder/$1.f90" >library.f90
        tail -n +$((last + 1)) "$folder/$1.f90" >main.f90
    fi
}

@test "each unchanged case is right from objects in either order, an archive and a shared library" {
    local -A answers=([archive]=3.0 [counter]='11 11' [internal]=20. [module_variable]='1.6 3.2'
        [no_directive]='1. 112. 9. 114.' [procedure_argument]=14 [solver]='3.0 4.0'
        [submodule]='5. 10. 15. 20.' [unrelated_warning]=6.0)
    local ways=(first shared last archive) name target level way number=0
    # Without FULL, the cases share the settings and the ways out between them.
    local pairs=("$GPU -O2" "$CPU -O0" "$CPU -O2" "$GPU -O0" "$CPU -O2")
    for name in $(printf '%s\n' "${!answers[@]}" | sort); do
        split_case "$name"
        while read -r target level; do
            offload "$target" "$level" -c library.f90 main.f90
            for way in "${ways[@]}"; do
                [[ -n ${FULL:-} || $way == "${ways[number % 4]}" ]] || continue
                same "$name $target $level $way: $(linked_as "$way" "$target" "$level" | xargs)" \
                    "$name $target $level $way: ${answers[$name]}"
            done
        done < <(settings "${pairs[number % 5]}")
        number=$((number + 1))
    done
}

@test "a library with no kernel may leave a procedure for the program to define" {
    split_case internal
    offload "$CPU" -c library.f90 main.f90
    same "$(linked_as shared "$CPU" -O0 | xargs)" 20.
}

@test "module variables, COMMON and saved variables of every kind behave as on the host" {
    local target level
    flang "$SOURCES"/{library,main}.f90 -o on_host
    while read -r target level; do
        offload "$target" "$level" -c "$SOURCES"/{library,main}.f90
        same "$(linked_as "$([[ $level == -O2 ]] && echo shared || echo archive)" "$target" "$level")" "$(./on_host)"
    done < <(settings "$GPU -O2" "$CPU -O0")
}

@test "a declare-target variable is one variable, whichever unit or file uses it" {
    local target level way
    while read -r target level; do
        offload "$target" "$level" -c "$SOURCES/declared.f90" -o library.o
        offload "$target" "$level" -c "$SOURCES/declared_main.f90" -o main.o
        for way in last shared; do
            same "$(linked_as $way "$target" "$level" | xargs)" "500 0 10 13 3"
        done
    done < <(settings "$GPU -O2")
}

@test "an unchanged table goes to the GPU once, nothing that is only read comes back, and constants stay there" {
    offload "$GPU" -O2 "$SOURCES/costs.f90"
    FATWELD_LOG=1 LIBOMPTARGET_MEMORY_MANAGER_THRESHOLD=0 SIMULATOR_COUNTS=once.json run -0 on_simulator ./a.out 1
    same "$(grep -o 'copy of [a-z:]*' <<<"$output" | sort -u | xargs)" \
        "copy of tables::fixed copy of tables::sized copy of tables::time"
    same "$(SIMULATOR_COUNTS=often.json on_simulator ./a.out 11)" 26.0
    jq -es '.[0].device_blocks == 0 and .[0].bytes_to_device < 900000 and .[1].host_reads == 0 and
            .[1].bytes_to_device - .[0].bytes_to_device < 1000 and .[1].bytes_to_host < 10000' once.json often.json
}

@test "sections and threads work, and what cannot be right stops with the variable's name" {
    offload "$GPU" -O2 "$SOURCES/edges.f90"
    same "$(on_simulator ./a.out section)" "6.0 1.0"
    same "$(on_simulator ./a.out threads)" "5 10 15 20"
    same "$(on_simulator ./a.out threadprivate)" "9 9"
    run ! on_simulator ./a.out race
    contains "$output" "edges::mine is threadprivate"
    run ! on_simulator ./a.out part
    contains "$output" "edges::both, of which only a part is mapped"
    run ! on_simulator ./a.out pointer
    contains "$output" "left a pointer at memory that no such variable holds, in edges::loose"
    run ! on_simulator ./a.out mapped
    contains "$output" "deallocated what the program has mapped, in edges::kept"
}

@test "a shared library's bitcode is shown, passed over by check, and kept by package unless asked" {
    split_case module_variable
    offload "$GPU" -O2 -c library.f90 main.f90
    offload "$GPU" -shared library.o -o libunit.so
    same "$(section_field libunit.so .llvm.offloading.fatweld address)" 0
    same "$(fatweld inspect libunit.so --json | jq '.files[0].kept_bitcode_size')" \
        "$(section_field libunit.so .llvm.offloading.fatweld size)"
    contains "$(fatweld inspect libunit.so)" "of bitcode that their kernels may call"
    fatweld check libunit.so --gpu sm_80
    fatweld retrofit libunit.so
    fatweld package libunit.so --gpu sm_80 --strip
    offload "$GPU" main.o -L. -lunit
    fatweld package libunit.so --drop-relocatable
    lacks "$(readelf -SW libunit.so)" .llvm.offloading
    same "$(on_simulator ./a.out | xargs)" "1.6 3.2"
}

@test "a library that has changed under the kernels stops the run, and other changes do not" {
    cat >rule.f90 <<'END'
module rule
contains
  integer function step(k)
    step = k + 1
  end function
end module
END
    printf 'subroutine greet\n print *, "old"\nend\n' >greet.f90
    cat >main.f90 <<'END'
use rule
call greet
!$omp target map(from: n)
n = step(1)
!$omp end target
print *, n
end
END
    local target
    for target in "$CPU" "$GPU"; do
        library() {
            sed "$1" rule.f90 >one.f90 && sed "$1" greet.f90 >two.f90
            offload "$target" -shared one.f90 two.f90 -Wl,-soname,librule.so.1,--gc-sections,-s -o librule.so.1
        }
        library ''
        ln -sf librule.so.1 librule.so
        offload "$target" main.f90 -L. -lrule
        library s/old/new/
        same "$(on "$target" ./a.out | xargs)" "new 2"
        library 's/+ 1/+ 5/'
        run ! on "$target" ./a.out
        contains "$output" "/librule.so.1 has changed since the kernels of this program were compiled with its code; link the program again"
        same "$(OMP_TARGET_OFFLOAD=disabled ./a.out | xargs)" "old 6"
        offload "$target" main.f90 -L. -lrule
        same "$(on "$target" ./a.out | xargs)" "old 6"
    done
    lacks "$(eu-elflint --gnu-ld librule.so.1)" note
}

@test "so does a library's type that has gained an override" {
    cat >base.f90 <<'END'
module base
  type t
  contains
    procedure, nopass :: f => one
  end type
contains
  integer function one(); one = 1; end function
end module
END
    cat >maker.f90 <<'END'
module hidden
  use base
  type, extends(t) :: u
  ! contains; procedure, nopass :: f => two
  end type
contains
  integer function two(); two = 2; end function
end module
subroutine make(x)
  use hidden
  class(t), allocatable :: x
  allocate(u :: x)
end
END
    cat >main.f90 <<'END'
use base
interface
  subroutine make(x); import; class(t), allocatable :: x; end
end interface
class(t), allocatable :: x
call make(x)
!$omp target map(to: x) map(from: n)
n = x%f()
!$omp end target
print '(i0)', n
end
END
    offload "$GPU" -shared base.f90 maker.f90 -o libunit.so
    offload "$GPU" main.f90 -L. -lunit
    same "$(on_simulator ./a.out)" 1
    sed -i 's/! contains/contains/' maker.f90
    offload "$GPU" -shared base.f90 maker.f90 -o libunit.so
    run ! on_simulator ./a.out
    contains "$output" "libunit.so has changed"
}

@test "a variable that its library hides stops the run by name" {
    split_case procedure_argument
    sed -i 's/square = k \* k/integer :: calls = 0; calls = calls + 1; square = calls/' library.f90
    echo '{ global: _QMsumsP*; local: *; };' >exports
    offload "$CPU" -c library.f90 main.f90
    offload "$CPU" -shared library.o -Wl,--version-script=exports -o libunit.so
    offload "$CPU" main.o -L. -lunit
    run ! ./a.out
    contains "$output" "a kernel uses sums::square::calls, but the host has no symbol for it"
}

@test "generated programs with no directive but their loops' agree with their host-only runs" {
    needs clang
    run -0 "$ROOT/tests/programs/compare" 1 "$([[ -n ${FULL:-} ]] && echo 200 || echo 4)" --variables --gpu
}
