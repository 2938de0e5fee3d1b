#!/usr/bin/env bats
# A flang that fatweld does not know gets neither a wrong answer nor an all-clear.
load helpers

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    have flang clang || return 0
    build_shims
    flang -fopenmp "$CPU" -O2 -c "$CASES/type_is.f90" -o known.o
    printf '\0flang version 99.1.0\0' >signature
    objcopy --update-section .comment=signature known.o later.o
    export KNOWN=$PWD/known.o LATER=$PWD/later.o
}

setup() {
    enter_test_folder
    needs flang clang
}

# Makes ./flang, which passes what the real one prints through one sed script, and the HLFIR that it
# writes through another.
pretend() {
    cat >flang <<END
#!/bin/bash
set -o pipefail
if [[ \$1 != -fc1 ]]; then
    flang "\$@" 2>&1 | sed -e '$1' -e 's#^ "[^"]*/flang" "-fc1"# "$PWD/flang" "-fc1"#' >&2
    exit
fi
flang "\$@" || exit
output=\$(printf '%s\n' "\$@" | grep -A1 -x -- -o | tail -n 1)
[[ \$* != *-emit-hlfir* || ! -f \$output ]] || sed -i '$2' "\$output"
END
    chmod +x flang
    printf 'module m\ntype t\ncontains\nprocedure :: f\nend type\ncontains\n' >unit.f90
    printf 'recursive subroutine f(x)\nclass(t) x\ncall x%%f\nend\nend\n' >>unit.f90
}

@test "the launcher refuses a later flang in one line, and its advice works" {
    pretend 's/flang version [0-9]*/flang version 99/' ''
    refuses 1 "./flang is flang 99, and this fatweld compiles only with flang 22 to 23" \
        fatweld compile ./flang -fopenmp "$CPU" -c unit.f90
    same "${#lines[@]}" 1
    silently fatweld compile --share-types=none ./flang -fopenmp "$CPU" -c unit.f90
}

@test "the launcher refuses a flang that spells a type-bound call otherwise" {
    pretend '' 's/"fir.dispatch"/"fir.dispatch2"/'
    run -1 fatweld compile ./flang -fopenmp "$CPU" -c unit.f90
    contains "$output" "cannot follow this flang's HLFIR (it names a binding in fir.dispatch2)"
    same "${#lines[@]}" 1
    [[ ! -e unit.o ]]
}

wraps_launches() {
    [[ $(objdump -d "$1" --disassemble=_QQmain) != *'<__tgt_target_kernel@plt>'* ]]
}

@test "a link leaves a later flang's maps alone, says so, and check does not pass it" {
    silently link_openmp "$CPU" "$KNOWN" -fuse-ld=fatweld -o known
    wraps_launches known
    fatweld check known
    run -0 link_openmp "$CPU" "$LATER" -fuse-ld=fatweld -o later
    contains "$output" "later.o: it has code from flang 99, whose maps this fatweld does not know"
    run ! wraps_launches later
    same "$(./later)" "$(right_answer type_is)"
    for file in later "$LATER"; do
        run -1 fatweld check --json "$file"
        same "$(jq -c '[.. | objects | select(.kind? == "unjudged") | .names]' <<<"$output")" '[["flang 99"]]'
    done
}

@test "a retrofit leaves them alone too" {
    link_openmp "$CPU" "$LATER" -o stock
    run -0 fatweld retrofit stock -o later
    contains "$output" "stock: it has code from flang 99, whose maps this fatweld does not know"
    same "$(./later)" "$(right_answer type_is)"
    run -1 fatweld check later
    contains "$output" "cannot judge the maps and types of code from flang 99"
}

@test "a later flang's maps are not linked with those that need fatweld" {
    # shellcheck disable=SC2016
    printf 'subroutine s\n!$omp target\n!$omp end target\nend\n' >kernel.f90
    fatweld-flang -fopenmp "$CPU" -c kernel.f90
    run -1 launch_and_link kernel.o "$LATER"
    contains "$output" "later.o is from flang 99, whose maps fatweld must leave alone, but those of kernel.o need"
}

@test "the runtime passes on a list with a flag that it does not know, unless that names one of its objects" {
    cat >later.c <<'END'
void __tgt_target_data_begin_mapper(void *, long, int, void **, void **, long *, long *, void *, void *);
void enter_(void *word) {
    __tgt_target_data_begin_mapper(0, -1, 1, &word, &word, &(long){4}, &(long){1 | 1 << 20}, 0, 0);
}
END
    cat >main.f90 <<'END'
use omp_lib
use iso_c_binding
type t
  integer :: id = 1
  real, allocatable :: values(:)
end type
class(t), allocatable :: x
integer, target :: plain
allocate(x)
!$omp target enter data map(to: x)
call enter(plain)
write (0, '(a, i0)') 'present: ', omp_target_is_present(c_loc(plain), 0)
call enter(x%id)
!$omp target
x%id = 2
!$omp end target
end
END
    clang -c later.c
    fatweld-flang -w -fopenmp "$CPU" main.f90 later.o
    run -134 ./a.out
    contains "$output" $'present: 1\nfatweld: error: code from a later compiler maps an object that fatweld keeps'
}
