#!/usr/bin/env bats
# fatweld device: slots, unit tags, output formats and bad input. ptxas judges the PTX.
load helpers

# usage: openmp_bitcode SOURCE OUTPUT ARG...
openmp_bitcode() {
    needs flang ptxas
    flang -fopenmp --offload-arch=sm_90 --offload-device-only -nogpulib -emit-llvm -c "$1" -o "${@:2}"
}

kernel_using() {
    printf '@"%s" = linkonce_odr constant [440 x i8] zeroinitializer\n' "$1"
    printf 'define ptx_kernel void @%s(ptr %%out) {\n  store ptr @"%s", ptr %%out\n  ret void\n}\n' "${2:-k}" "$1"
}

@test "a CUDA Fortran kernel gets a managed slot" {
    needs flang fir-opt
    "$ROOT/tools/cuf-device-ir" "$CASES/classify.cuf" classify.ll
    silently fatweld device classify.ll --arch sm_90 -o classify.ptx
    same "$(slotted_in classify.ptx)" _QMshapesEXdtXcircle
    grep -E "ld\.global\.[bu]64.*\[$SLOT\]" classify.ptx
    assembles classify.ptx
}

@test "flang's OpenMP bitcode gets a slot for each descriptor that its code uses" {
    for level in 0 2; do
        openmp_bitcode "$CASES/both_sides.f90" unit.bc -O$level
        silently fatweld device unit.bc -o unit.ptx
        contains "$(slotted_in unit.ptx)" _QMcellsEXdtXwall
        lacks "$(sed -E "s/$SLOT//" unit.ptx)" EXdtX
        grep -Fx '.target sm_90' unit.ptx
        assembles unit.ptx
    done
}

@test "every OpenMP case gives PTX that ptxas accepts" {
    for name in type_is class_is bindings_only dispatch finaliser initialiser; do
        for level in 0 2; do
            openmp_bitcode "$CASES/$name.f90" unit.bc -O$level
            fatweld device unit.bc -o unit.ptx
            assembles unit.ptx
        done
    done
}

@test "a descriptor inside a constant expression, an aggregate or a phi is loaded from its slot" {
    needs clang
    fatweld device "$FIXTURES/constants.ll" -o slotted.ll
    fatweld device "$FIXTURES/constants.ll" -o slotted.ptx
    assembles slotted.ptx
    # Run it on this CPU, with the slot filled as the runtime would.
    sed -E '/^target /d; s/ptx_kernel //; s/(Xhostaddr.* ptr) null/\1 inttoptr (i64 4096 to ptr)/' slotted.ll >host.ll
    echo 'void hide(long *, _Bool); long write(int, void *, long);
          int main(void) { long out[8]; hide(out, 0); return write(1, out, 64) != 64; }' >main.c
    clang -w main.c host.ll
    same "$(./a.out | od -An -v -td8 | xargs)" "4096 4104 4097 4096 4096 4096 4096 4096"
}

@test "a descriptor's address in a variable keeps the type and its relatives private" {
    {
        kernel_using _QMmEXdtXchild | sed 's/\[440 x i8\] zeroinitializer/ptr @_QMmEXdtXparent/'
        kernel_using _QMmEXdtXparent parent_kernel
        kernel_using _QMmEXdtXstranger stranger_kernel
        echo '@_QMmEcurrent = global ptr @_QMmEXdtXchild'
    } >leak.ll
    run -0 fatweld device leak.ll -o leak.ptx
    contains "$output" "m::child, m::parent stay private to the device: the initial value of device variable _QMmEcurrent"
    same "$(slotted_in leak.ptx)" _QMmEXdtXstranger
}

@test "a type that the Fortran runtime may finalise stays private, unless all are shared" {
    openmp_bitcode "$CASES/finaliser.f90" unit.bc
    run -0 fatweld device unit.bc -o auto.ptx
    contains "$output" "guards::inner, guards::outer stay private to the device: a kernel reaches _FortranADestroy"
    same "$(slots_in auto.ptx)" ""
    silently fatweld device unit.bc --share-types all -o all.ptx
    contains "$(slotted_in all.ptx)" _QMguardsEXdtXouter
}

@test "share-types=none adds no slot" {
    kernel_using _QMmEXdtXt >unit.ll
    fatweld device unit.ll --share-types=none -o unit.ptx
    same "$(slots_in unit.ptx)" ""
}

@test "older flang's dots and a negative kind are respelt for PTX" {
    kernel_using _QMmE.dt.t.-3 >unit.ll
    fatweld device unit.ll -o unit.ptx
    # shellcheck disable=SC2016
    same "$(slotted_in unit.ptx)" '_QMmEXdtXtX$3'
    fatweld device unit.ll --share-types none -o private.ptx
    assembles unit.ptx
    assembles private.ptx
}

@test "two units that share a type get different tags, alone or linked" {
    kernel_using _QMmEXdtXt first >first.ll
    kernel_using _QMmEXdtXt second >second.ll
    fatweld device first.ll -o out.ptx
    slots_in out.ptx >slots
    fatweld device second.ll -o out.ptx
    slots_in out.ptx >>slots
    same "$(sort -u slots | wc -l)" 2
    fatweld device first.ll second.ll -o out.ptx
    same "$(slots_in out.ptx)" "$(sort slots | xargs)"
}

@test "the tag follows the output's name, and not the folder or the inode" {
    mkdir here elsewhere
    for folder in here elsewhere; do
        cp "$CASES/type_is.f90" $folder
        openmp_bitcode "$PWD/$folder/type_is.f90" $folder/unit.bc
        fatweld device $folder/unit.bc -o $folder/one.ptx
    done
    fatweld device here/unit.bc -o here/two.ptx
    [[ $(grep .entry here/one.ptx) != "$(grep .entry elsewhere/one.ptx)" ]]
    same "$(slots_in here/one.ptx)" "$(slots_in elsewhere/one.ptx)"
    [[ $(slots_in here/one.ptx) != "$(slots_in here/two.ptx)" ]]
}

@test "its own output goes through unchanged" {
    openmp_bitcode "$CASES/initialiser.f90" unit.bc
    fatweld device unit.bc -o first.ll
    fatweld device first.ll -o second.ll
    contains "$(cat first.ll)" Xhostaddr
    cmp first.ll second.ll
}

@test "each output format is what other tools take it for" {
    needs llvm-dis ptxas nvdisasm cuobjdump nvlink
    kernel_using _QMmEXdtXt >unit.ll
    for format in bc cubin fatbin; do
        fatweld device unit.ll --arch sm_90 --emit $format -o out
        mv out "out.$format"
    done
    contains "$(llvm-dis out.bc -o -)" '!"managed"'
    contains "$(nvdisasm out.cubin)" STO_CUDA_MANAGED
    contains "$(cuobjdump -sass out.fatbin)" "Function : k"
    contains "$(cuobjdump -ptx out.fatbin)" Xhostaddr
}

@test "a cubin's fatbin entry has the bytes that NVIDIA's fatbinary writes" {
    needs ptxas fatbinary
    kernel_using _QMmEXdtXt >unit.ll
    for sm in 90 90a 100f 120; do
        fatweld device unit.ll --arch $sm --emit cubin -o out
        mv out unit.cubin
        fatweld device unit.ll --arch $sm --emit fatbin -o out
        fatbinary -64 --create=theirs --image3=kind=elf,sm=$sm,file=unit.cubin
        cmp -i 16 -n $(($(stat -c %s theirs) - 16)) theirs out
    done
}

@test "undefined names stay external, and give a cubin that nvlink can link" {
    needs ptxas nvlink
    printf 'declare void @helper()\ndefine ptx_kernel void @k() {\n call void @helper()\n ret void\n}\n' >caller.ll
    printf 'define void @helper() {\n ret void\n}\n' >helper.ll
    fatweld device caller.ll --arch sm_90 -o caller.cubin
    fatweld device helper.ll --arch sm_90 -o helper.ptx
    ptxas -c -arch=sm_90 helper.ptx -o helper.cubin
    nvlink -arch=sm_90 caller.cubin helper.cubin -o linked.cubin
}

@test "an object's bitcode is chosen by --arch, however that is typed" {
    needs clang toolkit
    echo '__global__ void which(int *p) { *p = __CUDA_ARCH__; }' | sed '1i #ifndef __CUDA_ARCH__\n#define __CUDA_ARCH__ 0\n#endif' >which.cu
    clang_cuda -O2 --offload-arch=sm_80,sm_90 which.cu
    for arch in sm_90 SM_90 90 9.0 compute_90; do
        contains "$(fatweld device which.o --arch $arch -o -)" 900
    done
    contains "$(fatweld device which.o --arch sm_86 -o -)" 800
    refuses 1 "which.o: it holds bitcode only for GPUs newer than sm_75" fatweld device which.o --arch 75 -o out
}

@test "IR text with CRLF and a byte order mark gives the same PTX" {
    kernel_using _QMmEXdtXt >clean.ll
    { printf '\xef\xbb\xbf' && sed 's/$/\r/' clean.ll; } >windows.ll
    cmp <(fatweld device clean.ll -o -) <(fatweld device windows.ll -o -)
}

@test "--dry-run writes nothing" {
    kernel_using _QMmEXdtXt >unit.ll
    refuses 0 "slots: 1" fatweld device unit.ll -o out.ptx --dry-run
}

@test "bad input is refused, naming the file and the cause" {
    needs llvm-as clang
    kernel_using _QMmEXdtXt >good.ll
    llvm-as good.ll -o cut.bc && truncate -s 200 cut.bc
    : >empty.ll
    echo 'not IR' >text.ll
    printf 'define void @f() {\n  %%x = add i32 %%x, 1\n  ret void\n}\n' >invalid.ll
    echo 'int x;' | clang -xc -c - -o host.o
    echo 'int x;' | clang -xc -c -emit-llvm - -o host.bc
    refuses 1 "missing.bc: cannot open" fatweld device missing.bc -o out
    refuses 1 "cut.bc: LLVM 22 cannot read this bitcode" fatweld device cut.bc -o out
    refuses 1 "empty.ll: the file is empty" fatweld device empty.ll -o out
    refuses 1 "text.ll: not bitcode, PTX or valid IR text: line 1:1" fatweld device text.ll -o out
    refuses 1 "invalid.ll: not valid LLVM IR" fatweld device invalid.ll -o out
    refuses 1 "host.o: it holds no device bitcode or PTX" fatweld device host.o -o out
    refuses 1 "host.bc: it is code for x86_64" fatweld device host.bc -o out
    refuses 1 "good.ll: cannot link its device code" fatweld device good.ll good.ll -o out
    refuses 1 "nowhere/out: cannot write" fatweld device good.ll -o nowhere/out
    refuses 1 "/dev/full: cannot write" fatweld device good.ll -o /dev/full
    CUDA_PATH=$PWD refuses 1 "a cubin needs ptxas" env PATH=/nowhere "$BUILD/bin/fatweld" device good.ll -o out.cubin
    refuses 1 'a\x1b[2Jb: cannot open' fatweld device $'a\e[2Jb' -o out
}

@test "a failure leaves an earlier output as it was" {
    echo 'not IR' >text.ll
    echo precious >out.ptx
    run -1 fatweld device text.ll -o out.ptx
    same "$(cat out.ptx)" precious
}

@test "wrong usage has status 2" {
    refuses 2 "no command given" fatweld
    refuses 2 "unknown command 'weld'" fatweld weld
    refuses 2 "device needs an input and -o OUT" fatweld device in.bc
    refuses 2 "-o needs a value" fatweld device in.bc -o
    refuses 2 "--arch takes a GPU such as sm_90, not 'sm_91'" fatweld device in.bc -o out --arch sm_91
    refuses 2 "--emit takes ptx, ll, bc, cubin or fatbin" fatweld device in.bc -o out --emit sass
    refuses 2 "N counted from 1" fatweld device in.bc -o out --grid-constant k:0
    refuses 2 "unknown option '--fast'" fatweld device in.bc -o out --fast
}

@test "a type-bound call compares its callee with a slot for each device procedure" {
    needs clang
    openmp_bitcode "$CASES/dispatch.f90" unit.bc -O0
    silently fatweld device unit.bc -o unit.ptx
    same "$(slotted_in unit.ptx)" "_QMtoolsEXdtXdrill _QMtoolsPrun_drill _QMtoolsPrun_tool"
    # Run the device's code on this CPU, on an object whose table holds a host address.
    fatweld device unit.bc -o - --emit ll |
        sed -E '/^target /d; s/ptx_kernel //; s/"target-(cpu|features)"="[^"]*"//g
                s/(run_drillXhostaddr.* ptr) null/\1 inttoptr (i64 4096 to ptr)/' >host.ll
    echo 'long table[] = {4096}, *type[55] = {table}; int _QMtoolsPuse_tool(void *);
          int main(void) { void *object[5] = {0, 0, 0, type}; return _QMtoolsPuse_tool(object); }' >main.c
    clang -w main.c host.ll "$CASES"/device_{shim,side}.c
    run -21 ./a.out
}

@test "a cycle of initialisers compiles, whatever its linkage" {
    needs ptxas
    cat >cycle.ll <<'END'
@first = internal global ptr @second
@second = internal global ptr @first
@itself = addrspace(1) global { i32, ptr } { i32 1, ptr addrspacecast (ptr addrspace(1) @itself to ptr) }
define ptx_kernel void @k(ptr %out) {
  store ptr @first, ptr %out
  ret void
}
END
    silently fatweld device cycle.ll --arch sm_90 --managed itself -o cycle.cubin
    fatweld device cycle.ll --managed itself -o cycle.ptx
    grep -E '^.visible .global .attribute\(.managed\) .* itself.* = .*generic\(itself\)' cycle.ptx
    assembles cycle.ptx
}

@test "bitcode from LLVM 14 loads, with its kernel and grid_constant annotations upgraded" {
    needs llvm-as-14 ptxas
    cat >old.ll <<'END'
target triple = "nvptx64-nvidia-cuda"
declare void @unknown([8 x i32]*)
define void @k([8 x i32]* byval([8 x i32]) %p) {
  call void @unknown([8 x i32]* %p)
  ret void
}
!nvvm.annotations = !{!0, !1}
!0 = !{void ([8 x i32]*)* @k, !"kernel", i32 1}
!1 = !{void ([8 x i32]*)* @k, !"grid_constant", !{i32 1}}
END
    llvm-as-14 old.ll
    silently fatweld device old.bc -o old.ptx
    contains "$(cat old.ptx)" ".entry k("
    contains "$(cat old.ptx)" cvta.param
    assembles old.ptx
}

@test "damaged bitcode never ends in a signal or a stack dump" {
    needs llvm-as
    kernel_using _QMmEXdtXt | llvm-as -o good.bc
    local size
    size=$(stat -c %s good.bc)
    RANDOM=5
    for _ in {1..40}; do
        cp good.bc bad.bc
        overwrite bad.bc $((RANDOM % size)) "\\x$(printf %x $((RANDOM % 256)))"
        run fatweld device bad.bc -o out
        ((status == 0)) || { same "$status ${#lines[@]}" "1 1" && contains "$output" bad.bc; }
    done
}

@test "bitcode from a later LLVM is read by that LLVM; with none, a failure names both versions" {
    needs llvm-as
    kernel_using _QMmEXdtXt | llvm-as -o new.bc
    # The writer's name has six bits to a letter, and this turns LLVM22 into LLVM23.
    same "$(od -An -tx1 -j20 -N2 new.bc)" " 6d fb"
    overwrite new.bc 20 '\x7d'
    contains "$(llvm-bcanalyzer -dump new.bc)" LLVM23.
    silently fatweld device new.bc -o out
    truncate -s 400 new.bc
    mkdir -p later/{bin,lib}
    gcc -shared -xc /dev/null -o later/lib/libLLVM-23.so
    PATH=$PWD/later/bin:$PATH refuses 1 "undefined symbol: LLVM" fatweld device new.bc -o out
    [[ ! -e /usr/lib/x86_64-linux-gnu/libLLVM-23.so ]] || return 0
    refuses 1 "new.bc is from LLVM 23, whose libLLVM-23.so was not found" fatweld device new.bc -o out
}

@test "20,000 descriptors in PTX each get one slot" {
    {
        printf '%s\n' '.version 8.0' '.target sm_90' '.address_size 64'
        seq -f '.global .b8 _QMmEXdtXt%.0f[440];' 20000
        echo '.entry k() { .reg .b64 %a;'
        seq -f 'mov.u64 %%a, _QMmEXdtXt%.0f;' 20000 | sed p
        echo '}'
    } >unit.ptx
    silently fatweld device unit.ptx -o out.ptx
    same "$(grep -c managed out.ptx) $(grep -c ld.global out.ptx)" "20000 40000"
}

@test "nvcc's LTO IR gets a message, bare or in an object" {
    needs toolkit
    echo '__global__ void idle() {}' >idle.cu
    nvcc -dc -gencode arch=compute_90,code=lto_90 idle.cu
    nvcc -arch=sm_90 -dlto -rdc=true -ltoir idle.cu
    for input in idle.o idle.ltoir; do
        refuses 1 "$input: it holds nvcc's LTO IR, which is not LLVM bitcode" fatweld device $input -o out
    done
}

@test "PTX gets slots and managed variables, also with CRLF or a final NUL, and only once" {
    needs toolkit
    nvcc -arch=sm_90 -DDEVICE_HAS_COPY -ptx "$FIXTURES/classify.cu"
    silently fatweld device classify.ptx --managed verdict -o out.ptx
    same "$(slotted_in out.ptx)" _QMshapesEXdtXcircle
    grep -E '^.global .attribute\(.managed\) .* verdict;' out.ptx
    lacks "$(grep -E 'mov|cvta' out.ptx)" EXdtX
    assembles out.ptx
    cp out.ptx expected.ptx
    sed 's/$/\r/' classify.ptx >crlf.ptx
    { cat classify.ptx && printf '\0'; } >nul.ptx
    nvcc_with_descriptor -arch=sm_90 "$FIXTURES/classify.cu"
    for input in crlf.ptx nul.ptx expected.ptx; do
        fatweld device $input --managed verdict -o out.ptx
        cmp <(tr -d '\r' <out.ptx) expected.ptx
    done
    fatweld device classify.o -o out.ptx
    same "$(slots_in out.ptx)" "$(slots_in expected.ptx)"
    refuses 1 "classify.ptx: it is PTX, and that output needs bitcode" fatweld device classify.ptx -o out.bc
    head -n -3 classify.ptx >cut.ptx
    refuses 1 "cut.ptx: damaged PTX" fatweld device cut.ptx -o out
}

@test "in PTX, an offset and a predicate are kept, and any other use keeps the type private" {
    # usage: with_statement PTX
    with_statement() {
        printf '%s\n' '.version 8.0' '.target sm_90' '.address_size 64' '.global .b8 _QMmEXdtXt[440];' \
            ".entry k() { .reg .pred %p; .reg .b64 %a; $1 }" >unit.ptx
        run -0 fatweld device unit.ptx -o out.ptx
        assembles out.ptx
    }
    with_statement '@!%p mov.u64 %a, _QMmEXdtXt+64;'
    grep -E "@!%p ld.global.u64\s+%a, \[$SLOT\]; @!%p add.s64\s+%a, %a, 64;" out.ptx
    with_statement 'mov.u64 %a, _QMmEXdtXt; ld.global.u64 %a, [_QMmEXdtXt+8];'
    contains "$output" "m::t stays private to the device: k uses the type's address where PTX cannot load it"
    cmp unit.ptx out.ptx
}
