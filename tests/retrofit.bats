#!/usr/bin/env bats
# OpenMP programs from the stock toolchain, cured afterwards; and what check says of them.
load helpers

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    have flang clang || return 0
    build_shims
    build_standins
}

stock() {
    needs flang clang
    link_openmp "$CPU" "$@"
}

# Runs a program, or a library that holds a whole one.
answer_of() {
    [[ $1 == *.so ]] || { "./$1" && return; }
    cp "$1" libprogram.so
    [[ -f from-library ]] || gcc -L. -lprogram -Wl,-rpath,"$PWD" -o from-library
    ./from-library
}

# usage: is_cured_everywhere NAME LEVEL
is_cured_everywhere() {
    needs flang clang ld.gold ld.lld mold
    flang "$2" -fPIC -fopenmp "$CPU" -c "$CASES/$1.f90" -o pic.o
    flang "$2" -fno-pic -fopenmp "$CPU" -c "$CASES/$1.f90" -o fixed.o
    for linker in $LINKERS; do
        stock -fuse-ld="$linker" pic.o -pie -o pie
        stock -fuse-ld="$linker" fixed.o -no-pie -o fixed
        stock -fuse-ld="$linker" pic.o -shared -o library.so
        strip pie -o stripped-pie
        strip fixed -o stripped-fixed
        strip library.so -o stripped.so
        for file in pie fixed library.so stripped-pie stripped-fixed stripped.so; do
            echo "$file from $linker"
            run -0 answer_of $file
            [[ $output != "$(right_answer "$1")" ]]
            run -1 fatweld check $file
            retrofit $file cured-$file
            same "$(answer_of cured-$file)" "$(right_answer "$1")"
            fatweld check cured-$file
        done
    done
}

@test "type_is is wrong before and right after, from each linker, in each kind of file" {
    is_cured_everywhere type_is -O2
}

@test "both_sides is wrong before and right after, from each linker, in each kind of file" {
    is_cured_everywhere both_sides -O2
}

@test "class_is is wrong before and right after, from each linker, in each kind of file" {
    is_cured_everywhere class_is -O0
}

@test "dispatch, initialiser and finaliser are no worse, stripped or not" {
    for name in dispatch initialiser finaliser; do
        for level in -O0 -O2; do
            stock $level "$CASES/$name.f90" -o whole
            strip whole -o stripped
            for file in whole stripped; do
                retrofit $file cured
                same "$name $level $file: $(./cured)" "$name $level $file: $(./$file)"
            done
        done
    done
}

@test "check names the split types and the cure, and says whether fatweld has been there" {
    stock "$CASES/both_sides.f90"
    run -1 fatweld check a.out
    contains "$output" "cells::cell, cells::fluid, cells::wall are split between host and device; run fatweld retrofit"
    contains "$output" "a.out: 2 findings; fatweld has not been through it"
    needs jq
    run -1 fatweld check --json a.out
    same "$(jq -c '.files[0] | [.processed, (.findings[] | .kind, .names[1])]' <<<"$output")" \
        '[false,"split-type","cells::fluid","short-map",null]'
    stock "$CASES/both_sides.f90" -fuse-ld=fatweld
    run -0 fatweld check a.out
    same "$output" "a.out: no findings; fatweld has been through it"
    cp a.out linked
    fatweld retrofit a.out
    cmp a.out linked
}

@test "check finds a call through the host's table, until the launcher cures it" {
    stock -O2 "$CASES/dispatch.f90"
    strip a.out -o stripped
    run -1 fatweld check a.out
    contains "$output" "would call through the host's table of tools::drill, tools::tool"
    run -1 fatweld check stripped
    contains "$output" "would call through the host's table"

    fatweld compile flang -O2 -fopenmp "$CPU" -c "$CASES/dispatch.f90"
    link_openmp "$CPU" dispatch.o -o cured -fuse-ld=fatweld
    same "$(./cured)" "$(right_answer dispatch)"
    fatweld check cured
}

# usage: twins DECLARATION. Two modules have a type called circle; the second's has this component.
twins() {
    cat - "$CASES/type_is.f90" >twins.f90 <<END
module others
  type :: shape
    integer :: id = 0
  end type
  type, extends(shape) :: circle
    $1
  end type
  class(shape), allocatable :: kept
contains
  subroutine keep()
    allocate(circle :: kept)
  end subroutine
end module
END
    stock -O2 twins.f90 -Wl,-s
}

@test "in a stripped program, types of one name are told apart by their components, or refused" {
    twins ''
    cp a.out before
    refuses 1 "a.out: its symbols are stripped" fatweld retrofit a.out
    [[ $output =~ "cannot be told from its layout: it fits the "[a-z]+" at 0x"[0-9a-f]+" and the " ]]
    cmp a.out before
    twins 'real :: radius'
    sed -i '0,/integer :: id/s//real :: id/' twins.f90
    stock -O2 twins.f90 -Wl,-s
    retrofit a.out cured
    same "$(./cured)" "$(right_answer type_is)"
}

@test "in a stripped program, each kind of a parameterised type is matched" {
    sed 's/^  type :: shape/&(k)\n    integer, kind :: k = 4/; s/^  allocate(circle :: s)/&\n  allocate(circle(8) :: wide)/
         s/^  logical :: seen/&\n  class(shape(8)), allocatable :: wide/' "$CASES/type_is.f90" >kinds.f90
    stock kinds.f90 -Wl,-s
    run -0 fatweld retrofit a.out
    contains "$output" "shapes::circle(4)"
    same "$(./a.out)" "$(right_answer type_is)"
}

@test "a library binds to the copy that its own code uses, interposed or not" {
    needs flang clang
    sed '/^program/,$d' "$CASES/both_sides.f90" >cells.f90
    flang -fPIC -fopenmp "$CPU" -c "$CASES/both_sides.f90"
    flang -c cells.f90
    echo '{ global: main; local: *; };' >hidden.map
    for flag in -Wl,-O1 -Wl,-Bsymbolic -Wl,--version-script=hidden.map,-s; do
        stock -shared both_sides.o $flag -o libprogram.so
        fatweld retrofit libprogram.so
        flang -rdynamic cells.o -L. -lprogram -Wl,-rpath,"$PWD"
        same "$flag: $(./a.out)" "$flag: $(right_answer both_sides)"
    done
}

# usage: is_registered FILE SYMBOL
is_registered() {
    local address start size
    address=$(address_of "$1" "$2" "$(base_of "$1")")
    while read -r _ start size _; do
        ((address < start || address >= start + size)) || return 0
    done < <(grep ^register-pages calls.log)
    return 1
}

@test "an sm_90 cubin holds this process's address, and the type info is registered where it lies" {
    needs flang clang ptxas nvlink nvdisasm
    link_openmp --offload-arch=sm_90 -O2 "$CASES/type_is.f90" -o stock
    retrofit stock a.out
    local bases=()
    for _ in 1 2 3; do
        on_standin ./a.out
        loaded_cubin_is_patched a.out _QMshapesEXdtXcircle
        bases+=("$(base_of a.out)")
    done
    (($(printf '%s\n' "${bases[@]}" | sort -u | wc -l) > 1))
    same "$(grep -E -o '^(un)?register-pages|^launch' calls.log | uniq -c | xargs)" "2 register-pages 1 launch 2 unregister-pages"
    for symbol in $(nm a.out | grep -oE '_Q.*EX[a-z]+X.*'); do
        is_registered a.out "$symbol"
    done
    same "$(CUDA_VISIBLE_DEVICES='' OMP_TARGET_OFFLOAD=default ./a.out 2>&1)" "$(right_answer type_is)"
}

@test "RELRO and the table end up read-only, also where the GPU takes only writable pages" {
    needs flang clang ptxas nvlink gdb
    link_openmp --offload-arch=sm_90 -O2 "$CASES/type_is.f90"
    fatweld retrofit a.out
    for takes in 1 0; do
        STANDIN_TAKES_READ_ONLY=$takes on_standin gdb -q -batch -ex 'break _QQmain' -ex run -ex 'info proc mappings' ./a.out >maps
        is_registered a.out _QMshapesEXdtXcircle
        same "$(grep ^register-pages calls.log | cut -d' ' -f5 | uniq)" $((takes ? 11 : 3))
        for section in .rodata .data.rel.ro .got .fatweld.table; do
            address=$(($(base_of a.out) + $(section_field a.out $section address)))
            same "$section $(while read -r start end _ _ rights _; do
                ((address < start || address >= end)) || echo "$rights"
            done < <(grep -E '^ +0x.*a.out$' maps))" "$section r--p"
        done
    done
}

@test "an existing __nv_type_info is registered as it is" {
    needs flang clang ptxas nvlink
    flang -O2 -fopenmp --offload-arch=sm_90 -c "$CASES/type_is.f90"
    echo 'SECTIONS { __nv_type_info : ALIGN(4096) { *(.rodata._Q*EX* .data.rel.ro._Q*EX*) . = ALIGN(4096); } } INSERT AFTER .data' >types.ld
    link_openmp --offload-arch=sm_90 type_is.o -Wl,-T,types.ld
    fatweld retrofit a.out
    on_standin ./a.out
    same "$(grep ^register-pages calls.log)" "$(registration_of a.out)"
}

@test "embedded bitcode is rewritten and compiled, and stays behind its cubin for other GPUs" {
    needs flang clang ptxas nvdisasm llvm-offload-binary llvm-objcopy llvm-objdump
    flang -O2 -fopenmp --offload-arch=sm_90 -c "$CASES/type_is.f90"
    flang -O2 -fopenmp --offload-arch=sm_90 --offload-device-only -emit-llvm -c "$CASES/type_is.f90" -o unit.bc
    llvm-offload-binary -o unit.offload --image=file=unit.bc,triple=nvptx64-nvidia-cuda,arch=sm_90,kind=openmp,feature=+ptx88
    llvm-objcopy --update-section .llvm.offloading=unit.offload type_is.o
    link_openmp --offload-arch=sm_90 type_is.o -Wl,--embed-bitcode -o stock
    run -1 fatweld check stock
    retrofit stock a.out
    same "$(llvm-objdump --offloading a.out | sed -n 's/^kind *//p' | xargs)" "elf llvm ir"
    on_standin ./a.out
    grep -E "^device 0 has $SLOT $(address_of a.out _QMshapesEXdtXcircle "$(base_of a.out)")$" calls.log
    fatweld check a.out
    PATH=$BUILD/bin:/bin CUDA_PATH=$PWD refuses 1 "stock: sm_90 image: a cubin needs ptxas" fatweld retrofit stock
}

@test "check finds a type that another file's kernels may read on pages that nobody registers" {
    needs flang clang ptxas nvlink
    link_openmp --offload-arch=sm_90 -O2 "$CASES/type_is.f90" -fuse-ld=fatweld
    cat >plugin.f90 <<'END'
module plugin
  use shapes
  type, extends(circle) :: ring
  end type
end module
END
    flang -fPIC -shared plugin.f90 -o libplugin.so
    fatweld check libplugin.so
    run -1 fatweld check a.out libplugin.so
    contains "$output" "libplugin.so: the kernels of a.out may be given its plugin::ring, on pages that nobody registers; run fatweld retrofit --share-types=all"
    fatweld retrofit --share-types=all libplugin.so
    fatweld check a.out libplugin.so
    LD_PRELOAD=$PWD/libplugin.so on_standin ./a.out
    is_registered libplugin.so _QMpluginEXdtXring
}

@test "wrong usage and wrong files get a message" {
    echo 'int f(void) { return 0; }' | gcc -c -xc - -o unit.o
    refuses 2 "retrofit takes one file" fatweld retrofit
    refuses 2 "unknown option '--gpu'; see fatweld retrofit --help" fatweld retrofit unit.o --gpu
    refuses 2 "-o needs a value" fatweld retrofit unit.o -o
    refuses 1 "unit.o: not an executable or a shared library; link it with -fuse-ld=fatweld" fatweld retrofit unit.o
    refuses 1 "missing: cannot open" fatweld retrofit missing
    refuses 1 "tmp: not a regular file" fatweld retrofit tmp
    refuses 1 "not an object, an archive, a linked file or a fatbin" fatweld check "$BATS_TEST_FILENAME"
    refuses 2 "check needs a file" fatweld check
}
