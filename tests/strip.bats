#!/usr/bin/env bats
# package --strip: what is loaded stays as it was, and a container that no named GPU takes shrinks.
load helpers
load libraries

setup() {
    enter_test_folder
    needs toolkit cuobjdump jq
    cat >answer.c <<'END'
static __thread int calls;
int table[3000] = {40};
int answer(void) { return table[0] + ++calls + 1; }
void __cudaRegisterFatBinary(void) {}
END
    echo 'int answer(void); int main(void) { return answer() != 42; }' >main.c
}

# The name, address, size, flags and contents of each loaded section. The dynamic symbols are given
# by their values, since the numbers of their sections may change.
loaded() {
    readelf -SW "$1" | sed -n 's/^ *\[ *[0-9]*\] //p' | awk '$7 ~ /A/ { print $1, $2, $3, $5, $7 }' | tee sections.txt
    awk '$2 != "NOBITS" && $2 != "DYNSYM" { print "-x", $1 }' sections.txt | xargs readelf "$1" | grep '^  0x' | md5sum
    readelf -lW "$1" | awk '$2 ~ /^0x/ { $2 = ""; print }'
    nm -D "$1" 2>/dev/null
}

# usage: strips IN OUT
strips() {
    fatweld package "$1" -o "$2" --strip --compress none
    fatweld package "$2" -o again --strip --compress none
    cmp "$2" again
    # eu-elflint wants a table of symbols for a static program's relocations.
    [[ ${kind:-} == -static ]] || lints_no_worse "$1" "$2"
    same "$(loaded "$2")" "$(loaded "$1")"
    same "$(readelf -SW "$2" | exits_0_or_1 grep -E ' \.(z?debug|symtab|strtab)')" ""
    (($(stat -c %s "$2") < $(stat -c %s "$1") - 10000))
}

@test "programs and libraries from each linker lose their debug sections and symbols, and run" {
    gcc -g3 -fPIC -c -include stdlib.h answer.c main.c
    local -A kinds=([bfd]=-static [gold]=-no-pie [lld]='-Wl,--emit-relocs' [mold]=-pie)
    for linker in $LINKERS; do
        for kind in "${kinds[@]}"; do
            [[ -n ${FULL:-} || $kind == "${kinds[$linker]}" ]] || continue
            gcc -fuse-ld="$linker" "$kind" answer.o main.o -o whole
            strips whole stripped
            ./stripped
        done
        gcc -fuse-ld="$linker" -shared answer.o -o whole.so
        kind=-shared strips whole.so stripped.so
        gcc main.o ./stripped.so && ./a.out
    done
}

@test "so do files to which patchelf or fatweld has added segments, and AArch64's" {
    needs patchelf aarch64-linux-gnu-gcc qemu-aarch64
    local tools
    needs_release tools auditwheel
    fatbin_of unit.fatbin "$CUDA_DIR" sm_{80,90}.cubin
    wrap unit.fatbin >unit.s
    gcc -g3 -fPIC -shared -include stdlib.h answer.c unit.s -o whole.so
    for editor in patchelf "$tools"/patchelf-*/scripts/patchelf; do
        "$editor" --set-rpath "/$(printf %0300d 0)" whole.so --output edited.so
        strips edited.so stripped.so
        gcc main.c ./stripped.so && ./a.out
    done
    CODEC=size BALLAST=300000 fatbin_of unit.fatbin "$CUDA_DIR" sm_90.cubin
    gcc -g3 -include stdlib.h answer.c main.c unit.s -o packed
    fatweld package packed -o grown --compress none
    (($(section_field grown .nv_fatbin offset) > $(section_field grown .debug_info offset)))
    strips grown stripped
    ./stripped
    aarch64-linux-gnu-gcc -g3 -include stdlib.h answer.c main.c -o arm
    strips arm stripped
    on_arm ./stripped
}

@test "a Fortran program is retrofitted by its symbols before it loses them" {
    needs flang clang
    build_shims
    link_openmp "$CPU" -g "$CASES/both_sides.f90" -o whole
    package whole a.out --strip
    same "$(./a.out)" "$(right_answer both_sides)"
    lacks "$(readelf -SW a.out)" .symtab
}

@test "objects, debug files and programs with data after their end are not stripped" {
    mkdir tree
    gcc -g -c answer.c -o tree/answer.o
    gcc -g answer.c main.c -o whole
    objcopy --only-keep-debug whole tree/whole.debug
    cat whole main.c >tree/bundle
    run -0 fatweld package tree -o copy --strip
    contains "$output" "tree/bundle: not stripped, as other data follows its last section"
    diff -r tree copy
}

@test "a container with nothing for the GPU keeps a stand-in, which passes for code on no GPU" {
    local old
    needs_release old cuda-12.9
    fatbin_of both.fatbin "$CUDA_DIR" sm_{80,90}.cubin
    BALLAST=100000 fatbin_of older.fatbin "$old" sm_{75,80}.cubin
    BALLAST=100000 fatbin_of later.fatbin "$CUDA_DIR" sm_100a.cubin sm_100a.ptx
    wrap {both,older,later}.fatbin | gcc -shared -xassembler - -o whole.so
    package whole.so small.so --gpu sm_90 --strip
    (($(section_field small.so .nv_fatbin size) < 5000))
    register small.so
    [[ $(entries registered.2.fatbin)/$(entries registered.3.fatbin) == sm_@(75|80).cubin/sm_100*.cubin ]]
    cuobjdump -sass -elf small.so >/dev/null
    same "$(finding_kinds small.so --gpu sm_90)" "$(finding_kinds whole.so --gpu sm_90)"
    run -1 fatweld check small.so --gpu sm_100
    contains "$output" "container 3: no code for sm_100, only sm_100a cubin that fatweld has removed"
    fatweld package small.so --compress zstd
    same "$(finding_kinds small.so --gpu sm_100)" "no-code no-code no-code"
}
