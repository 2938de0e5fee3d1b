#!/usr/bin/env bats
# The annotations that the device stage puts on bitcode, judged by the PTX and by NVIDIA's tools.
load helpers

variable_and_kernel() {
    echo "@_QMmEcount = $1"
    printf 'define ptx_kernel void @%s() {\n store i32 1, ptr @_QMmEcount\n ret void\n}\n' "${2:-k}"
}

# A kernel with two parameters. It passes the second, a structure, to code that we cannot see.
escaping_parameter() {
    cat <<'END'
declare void @unknown(ptr)
define ptx_kernel void @_Z4passi3Big(i32 %n, ptr byval([64 x i32]) align 4 %big) {
  call void @unknown(ptr %big)
  ret void
}
END
}

@test "--managed moves a variable to global memory and marks it, by symbol or by Fortran name" {
    needs ptxas nvdisasm
    variable_and_kernel 'global i32 3' >unit.ll
    for name in _QMmEcount COUNT; do
        fatweld device unit.ll --managed $name -o unit.ptx
        grep -Fx '.visible .global .attribute(.managed) .align 4 .u32 _QMmEcount = 3;' unit.ptx
    done
    ptxas -arch=sm_90 unit.ptx -o unit.cubin
    contains "$(nvdisasm unit.cubin)" STO_CUDA_MANAGED
}

@test "--managed marks declarations too, so that nvlink accepts the pair" {
    needs ptxas nvlink
    variable_and_kernel 'global i32 3' owner >owner.ll
    variable_and_kernel 'external global i32' user >user.ll
    for unit in owner user; do
        fatweld device $unit.ll --managed count -o $unit.ptx
        ptxas -c -arch=sm_90 $unit.ptx -o $unit.cubin
    done
    contains "$(cat user.ptx)" '.extern .global .attribute(.managed)'
    nvlink -arch=sm_90 owner.cubin user.cubin -o linked.cubin
}

@test "an annotation that LLVM would drop from a generic variable is kept" {
    variable_and_kernel 'global i32 3' >unit.ll
    printf '!nvvm.annotations = !{!0}\n!0 = !{ptr @_QMmEcount, !"managed", i32 1}\n' >>unit.ll
    contains "$(fatweld device unit.ll -o -)" '.attribute(.managed)'
}

@test "--managed refuses what cannot be managed" {
    printf '@tile = addrspace(3) global i32 poison\n@_QMaEx = global i32 0\n@_QMbEx = global i32 0\n' >unit.ll
    refuses 1 "unit.ll: tile cannot be managed: it is in shared memory" fatweld device unit.ll --managed tile -o out
    refuses 1 "unit.ll: it has no device variable named y" fatweld device unit.ll --managed y -o out
    refuses 1 "x could mean _QMaEx or _QMbEx" fatweld device unit.ll --managed x -o out
}

@test "--grid-constant removes the copy, also on GPUs whose default PTX version is too old" {
    needs ptxas
    escaping_parameter >unit.ll
    contains "$(fatweld device unit.ll --arch sm_75 -o - 2>/dev/null)" __local_depot
    fatweld device unit.ll --arch sm_75 --grid-constant pass:2 -o unit.ptx
    contains "$(cat unit.ptx)" cvta.param
    lacks "$(cat unit.ptx)" __local_depot
    ptxas -c -arch=sm_75 unit.ptx -o /dev/null
}

@test "--grid-constant refuses a parameter that cannot take it" {
    escaping_parameter >unit.ll
    refuses 1 "parameter 1 of _Z4passi3Big cannot be grid_constant: it is not a structure passed by value" \
        fatweld device unit.ll --grid-constant pass:1 -o out
    refuses 1 "there is no such parameter" fatweld device unit.ll --grid-constant pass:3 -o out
    refuses 1 "it has no device kernel named other" fatweld device unit.ll --grid-constant other:1 -o out
}

@test "the legacy grid_constant metadata is read, and never written" {
    escaping_parameter >unit.ll
    printf '!nvvm.annotations = !{!0}\n!0 = !{ptr @_Z4passi3Big, !"grid_constant", !{i32 2}}\n' >>unit.ll
    fatweld device unit.ll -o out.ll
    contains "$(cat out.ll)" '"nvvm.grid_constant" %big'
    lacks "$(cat out.ll)" '!"grid_constant"'
}
