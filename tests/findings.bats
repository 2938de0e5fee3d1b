#!/usr/bin/env bats
# Files that check must not pass, and its advice: each kind is followed until the finding goes.
load helpers
load libraries

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    export OBJECTS=$PWD
    have clang++ toolkit || return 0
    echo '__device__ int of_no_size[0];' | cat "$FIXTURES/shared_memory.cu" - >shared_memory.cu
    nvcc -Xcompiler -fPIC -dc -gencode 'arch=compute_80,code=[sm_80,compute_80]' "$FIXTURES/shared_memory.cu" -o relocatable.o
    clang++ -fPIC -fgpu-rdc --offload-arch=sm_90 --cuda-path="$CUDA_DIR" -Wno-unknown-cuda-version -c shared_memory.cu -o clang_rdc.o
    nvcc -Xcompiler -fPIC -c -arch=sm_90 "$ROOT/tests/gpu/plain.cu"
}

setup() {
    enter_test_folder
    needs clang++ toolkit cuobjdump jq
    needs_release CUDA_12 cuda-12.9
}

# usage: first_cure FILE OPTION...
first_cure() {
    exits_0_or_1 fatweld check --json "$@" | jq -r '.files[0].findings[0].cure'
}

# usage: follow_advice FILE OPTION...
# Runs the command that check advises. No finding may be left, and no entry lost or changed.
follow_advice() {
    local cure command
    cure=$(first_cure "$@")
    [[ $cure =~ fatweld\ package[^,]* ]] || { echo "not a command: $cure" && return 1; }
    read -ra command <<<"${BASH_REMATCH[0]}"
    rm -rf before after
    fatweld extract "$1" -o before
    if [[ $cure == *"ptxas of CUDA 12."* ]]; then PATH=$CUDA_12/bin:$PATH "${command[@]}" "$1"; else "${command[@]}" "$1"; fi
    fatweld check "$@"
    fatweld extract "$1" -o after
    same "$(comm -23 <(sums before) <(sums after))" ""
}

@test "PTX that is too new is cured by adding a cubin, and the other GPUs keep theirs" {
    PTX_VERSION=8.8 library_with lib.so "$CUDA_12" sm_70.cubin sm_80.cubin sm_80.ptx
    same "$(finding_kinds lib.so --gpu sm_90 --driver 12.2)" ptx-too-new
    same "$(first_cure lib.so --gpu sm_90 --driver 12.2)" \
        "compile it with fatweld package --add-gpu sm_90 --driver 12.2, using the ptxas of CUDA 12.9"
    follow_advice lib.so --gpu sm_70,sm_80,sm_90 --driver 12.2
    same "$(entries lib.so)" "sm_90.cubin sm_70.cubin sm_80.cubin sm_80.ptx"
}

@test "a codec that is too new is cured by recompressing, with or without new PTX" {
    BALLAST=9000 CODEC=zstd library_with lib.so "$CUDA_12" sm_70.cubin sm_80.cubin
    same "$(finding_kinds lib.so --gpu sm_80 --driver 12.2)" codec-too-new
    follow_advice lib.so --gpu sm_80 --driver 12.2
    PTX_VERSION=8.8 CODEC=zstd library_with lib.so "$CUDA_12" sm_70.cubin sm_80.ptx
    same "$(finding_kinds lib.so --gpu sm_80 --driver 12.2)" "ptx-too-new codec-too-new"
    follow_advice lib.so --gpu sm_80 --driver 12.2
}

@test "a doubt is cured by adding a cubin, or by building one" {
    library_with lib.so "$CUDA_12" sm_90.ptx sm_90a.ptx
    run -1 fatweld check lib.so --gpu sm_120
    contains "$output" "unsure whether it runs on sm_120: it may take its sm_90a PTX, and then fail"
    follow_advice lib.so --gpu sm_120

    PTX_VERSION=8.8 library_with lib.so "$CUDA_12" sm_80.cubin sm_86.ptx
    run -1 fatweld check lib.so --gpu sm_89 --driver 12.2
    contains "$output" "unsure whether it runs on sm_89: it may take its sm_86 PTX, which needs driver 12.9"
    follow_advice lib.so --gpu sm_89 --driver 12.2

    library_with lib.so "$CUDA_12" sm_80.cubin
    same "$(first_cure lib.so --gpu sm_87)" "build it for sm_87"
    library_with lib.so "$CUDA_12" sm_80.cubin sm_87.cubin
    fatweld check lib.so --gpu sm_87

    fatbin_of old.fatbin "$CUDA_12" sm_101.cubin
    same "$(first_cure old.fatbin --gpu sm_101)" "build it for both sm_101 and sm_110, which are one GPU's two names"
    fatbin_of new.fatbin "$CUDA_DIR" sm_110.cubin
    fatbinary -64 --create=both.fatbin --image3=kind=elf,sm={101\,file=old.fatbin.sm_101,110\,file=new.fatbin.sm_110}.cubin
    fatweld check both.fatbin --gpu sm_101,sm_110
}

@test "missing code, a new cubin and a GPU that the driver lacks are cured as advised" {
    library_with lib.so "$CUDA_DIR" sm_80.cubin
    same "$(first_cure lib.so --gpu sm_90)" "build it for sm_90, or with PTX for an older GPU"
    for entry in sm_90.cubin sm_80.ptx; do
        library_with rebuilt.so "$CUDA_DIR" sm_80.cubin $entry
        fatweld check rebuilt.so --gpu sm_80,sm_90
    done
    same "$(first_cure lib.so --gpu sm_80 --driver 12.9)" "build it with CUDA 12.9 or older, or update the driver"
    fatweld check lib.so --gpu sm_80 --driver 13.0
    library_with lib.so "$CUDA_12" sm_70.cubin sm_80.cubin sm_120.cubin
    fatweld check lib.so --gpu sm_80 --driver 12.9
    for case in sm_120:12.4 sm_70:13.2; do
        [[ $(first_cure lib.so --gpu ${case%:*} --driver ${case#*:}) =~ ^"that GPU needs driver "([0-9.]+) ]]
        fatweld check lib.so --gpu ${case%:*} --driver "${BASH_REMATCH[1]}"
    done
}

@test "packaging is not advised for relocatable PTX, which it cannot compile" {
    relocatable_library() {
        RELOCATABLE=1 fatbin_of unit.fatbin "$CUDA_12" sm_80.cubin sm_80.ptx
        "$CUDA_12/bin/nvlink" -arch=sm_80 unit.fatbin -o linked.cubin
        fatbinary -64 --create=linked.fatbin --image3=kind=elf,sm=80,file=linked.cubin
        { wrap linked.fatbin | sed s/0x1466243b1/0x2466243b1/ && printf '.section __nv_relfatbin, "a"\n.incbin "unit.fatbin"\n'; } |
            gcc -shared -xassembler - -o lib.so
    }
    PTX_VERSION=8.8 relocatable_library
    same "$(finding_kinds lib.so --gpu sm_80,sm_90 --driver 12.2)" ptx-too-new
    same "$(first_cure lib.so --gpu sm_90 --driver 12.2)" "build it with CUDA 12.2 or older, or update the driver"
    refuses 1 "it is relocatable, and needs a device link" fatweld package lib.so --add-gpu sm_90
    PTX_VERSION=8.2 relocatable_library
    fatweld check lib.so --gpu sm_80,sm_90 --driver 12.2
}

@test "nor for an object, a byte array or a container that has to stay where it is" {
    build_each() {
        wrap unit.fatbin >unit.s
        gcc -c unit.s -o object
        echo '.globl container_1' | cat unit.s - | gcc -shared -xassembler - -o exported
        bin2c --const --name code unit.fatbin | gcc -shared -xc - -o array
    }
    PTX_VERSION=8.8 BALLAST=9000 CODEC=zstd fatbin_of unit.fatbin "$CUDA_12" sm_80.cubin sm_80.ptx
    build_each
    for file in object exported array; do
        same "$(first_cure $file --gpu sm_90 --driver 12.4)" "build it with CUDA 12.4 or older, or update the driver"
        same "$(first_cure $file --gpu sm_80 --driver 12.2)" "build it with nvcc --compress-mode=speed, or update the driver"
    done
    "$CUDA_12/bin/fatbinary" -64 --create=unit.fatbin --compress-all --compress-mode=speed --image3=kind=elf,sm=80,file=unit.fatbin.sm_80.cubin
    build_each
    fatweld check object exported array --gpu sm_80 --driver 12.2
}

@test "a fatbin in ordinary data is inspected, extracted and checked, wherever it is kept" {
    fatbin_of unit.fatbin "$CUDA_DIR" sm_80.cubin
    bin2c --const --name constant unit.fatbin | gcc -c -xc - -o constant.o
    { echo '__attribute__((section(".blobs"))) char odd[] = {1' && od -An -v -tu1 unit.fatbin | sed 's/  */, /g' && echo '};'; } | gcc -c -xc - -o odd.o
    ld -r -b binary -z noexecstack unit.fatbin -o binary.o
    ar rc all.a {constant,odd,binary}.o
    gcc -shared -s {constant,odd,binary}.o -o all.so
    for file in all.a all.so; do
        same "$(fatweld inspect --json --entries $file | jq -r '.files[0] | .containers, .loose_containers, (.entries | map(.section) | sort[])' | xargs)" \
            "3 3 .blobs .data .rodata"
        same "$(finding_kinds $file --gpu sm_90)" "no-code no-code no-code"
        fatweld check $file --gpu sm_86
        fatweld extract $file -o out
        cmp out/$file.3.sm_80.cubin unit.fatbin.sm_80.cubin
    done
    contains "$(fatweld inspect all.so)" "ordinary data: holds 3 of the containers"
    run -1 fatweld check constant.o --gpu sm_90
    contains "$output" "constant.o: container 1 in .rodata (kernel unit): no code for sm_90"
}

@test "an empty container has no code, and code that cannot be judged is no all-clear" {
    printf '\x50\xed\x55\xba\1\0\x10\0\0\0\0\0\0\0\0\0' >empty.fatbin
    same "$(finding_kinds empty.fatbin --gpu sm_90)" no-code
    nvcc -fatbin -rdc=true -gencode arch=compute_80,code=lto_80 "$FIXTURES/shared_memory.cu" -o lto.fatbin
    same "$(finding_kinds lto.fatbin --driver 13.0)" unsure
    same "$(finding_kinds lto.fatbin --gpu sm_75)" no-code
    run -1 fatweld check lto.fatbin --gpu sm_90
    contains "$output" "which fatweld cannot judge, in 1 container: 1; build it with plain cubins for sm_90"
    nvcc -fatbin -rdc=true -gencode arch=compute_80,code=lto_80 -gencode arch=compute_90,code=sm_90 "$FIXTURES/shared_memory.cu" -o lto.fatbin
    fatweld check lto.fatbin --gpu sm_90
}

@test "a wrapper that patchelf has parted from its fatbin is found" {
    needs ld.lld patchelf
    fatbin_of unit.fatbin "$CUDA_DIR" sm_90.cubin
    echo 'SECTIONS { .nv_fatbin : { *(.nv_fatbin) } } INSERT BEFORE .dynsym' >first.ld
    link() { wrap unit.fatbin | gcc -shared -fuse-ld=lld -Wl,-T,first.ld,--build-id=none -xassembler - -o lib.so "$@"; }
    link
    fatweld check lib.so
    before=$(section_field lib.so .nv_fatbin address)
    patchelf --set-rpath /opt/solver/lib lib.so
    (($(section_field lib.so .nv_fatbin address) != before))
    run -1 fatweld check lib.so --gpu sm_90
    contains "$output" "lib.so: 1 wrapper in .nvFatBinSegment would hand cudart something that is no fatbin"
    contains "$output" "link it again, with its search path and name given to the linker"
    refuses 1 "lib.so: not packaged, as it is broken: 1 wrapper in" fatweld package lib.so -o small.so --gpu sm_90
    link -Wl,-rpath,/opt/solver/lib
    fatweld check lib.so --gpu sm_90
    register lib.so
    cmp registered.1.fatbin unit.fatbin
}

@test "so is one whose fatbin was removed, also with fixed addresses" {
    fatbin_of unit.fatbin "$CUDA_DIR" sm_90.cubin
    wrap unit.fatbin >unit.s
    echo 'int main(void) { return 0; }' >main.c
    for kind in -pie -no-pie; do
        gcc $kind unit.s main.c
        fatweld check a.out
        strip -R .nv_fatbin a.out
        same "$(finding_kinds a.out)" stray-wrapper
    done
}

@test "relocatable code that never had its device link is found, also beside finished code" {
    cp "$OBJECTS"/{relocatable,plain}.o .
    fatweld check relocatable.o
    for other in -s plain.o; do
        g++ -shared relocatable.o $other -o lib.so
        same "$(finding_kinds lib.so)" no-device-link
    done
    same "$(first_cure lib.so)" "link it with nvcc, or add the object that nvcc -dlink makes of its objects"
    nvcc -dlink -Xcompiler -fPIC -arch=sm_80 relocatable.o -o linked.o
    g++ -shared relocatable.o linked.o -o cured.so
    fatweld check cured.so --gpu sm_80
    nvcc -shared -arch=sm_80 relocatable.o -o cured.so
    fatweld check cured.so --gpu sm_80
    # The device link may be in another file of the program.
    g++ -shared linked.o -o other.so
    fatweld check lib.so other.so
}

@test "launch stubs with no kernels are found, also stripped and beside other kernels" {
    cp "$OBJECTS"/{clang_rdc,plain}.o .
    for other in -s plain.o; do
        g++ -shared clang_rdc.o $other -o lib.so
        run -1 fatweld check lib.so
        contains "$output" "lib.so: it has launch stubs, and no device code, for _Z7reversePf; link its -fgpu-rdc objects with clang++ --offload-link"
    done
    # Not every linker leaves out the device code that was waiting for its link.
    llvm-objcopy --dump-section .llvm.offloading=waiting clang_rdc.o
    objcopy --add-section .llvm.offloading=waiting lib.so
    same "$(finding_kinds lib.so)" no-kernels
    clang++ --offload-link --cuda-path="$CUDA_DIR" -shared clang_rdc.o plain.o -o lib.so
    fatweld check lib.so --gpu sm_90

    # nvcc's stubs, once the container has been emptied.
    for cudart in shared static; do
        nvcc -shared -arch=sm_90 -cudart=none plain.o -o lib.so "$([[ $cudart == static ]] && echo -lcudart_static || echo -lc)"
        fatweld check lib.so
        LC_ALL=C grep -obUaP '\x50\xed\x55\xba\x01\x00\x10\x00' lib.so | cut -d: -f1 >offsets
        while read -r file_offset; do
            size=$(od -An -tu8 -j $((file_offset + 8)) -N 8 lib.so)
            dd if=/dev/zero of=lib.so bs=$((size + 8)) count=1 oflag=seek_bytes seek=$((file_offset + 8)) conv=notrunc status=none
        done <offsets
        same "$(finding_kinds lib.so)" no-kernels
    done
    echo 'int cudaFree(void *); int release(void *p) { return cudaFree(p); }' >host.c
    nvcc -shared -Xcompiler -fPIC host.c -o host.so
    fatweld check host.so
}

@test "target regions with no device code are found, also stripped, and are not packaged" {
    needs flang jq
    printf '%s\n' "!\$omp target" 'i = 1' "!\$omp end target" end >region.f90
    flang -fopenmp "$CPU" -c region.f90
    flang -fopenmp region.o -lomptarget -Wl,-s -o lost
    same "$(finding_kinds lost)" no-image
    refuses 1 "lost: not packaged, as it is broken: it has 1 target region, and no device code" fatweld package lost
    flang -fopenmp region.f90 -o host_only
    fatweld check host_only
}

@test "nvcc's empty link cubin is no finding, and no reason to refuse a library" {
    echo '__global__ void bump(int *v) { ++*v; } void run(int *v) { bump<<<1, 1>>>(v); }' >k.cu
    nvcc -c -Xcompiler -fPIC -arch=sm_90 k.cu
    nvcc -shared k.o -o two_steps.so
    nvcc -shared -Xcompiler -fPIC -arch=sm_80 k.cu -o one_step.so
    contains "$(entries two_steps.so)" sm_75.cubin
    fatweld check two_steps.so one_step.so --gpu 9.0+PTX
    same "$(finding_kinds two_steps.so --gpu sm_75)" no-code
    echo 'int plain;' | gcc -c -xc - -o plain.o
    nvcc -shared plain.o -o hollow.so
    silently sh -c 'fatweld package hollow.so --gpu sm_90 >/dev/null'
    echo '__device__ int table[4] = {1};' >data.cu
    nvcc -fatbin -gencode arch=compute_80,code=sm_80 data.cu
    same "$(finding_kinds data.fatbin --gpu sm_90)" no-code
}

@test "a list that names PTX finds the containers that lack it" {
    fatbin_of plain.fatbin "$CUDA_DIR" sm_{80,100}.cubin
    fatbin_of older.fatbin "$CUDA_DIR" sm_{80,100}.cubin sm_80.ptx
    fatbin_of chip.fatbin "$CUDA_DIR" sm_90a.cubin sm_90a.ptx
    run -1 fatweld check plain.fatbin --gpu '8.0;10.0+PTX'
    contains "$output" "no PTX for sm_100 and later GPUs, only sm_80 cubin, sm_100 cubin"
    same "$(finding_kinds plain.fatbin --gpu 100-virtual)/$(finding_kinds plain.fatbin --gpu '80;100')" no-ptx/
    fatweld check older.fatbin --gpu '8.0;10.0+PTX'
    same "$(finding_kinds chip.fatbin --gpu 9.0+PTX)/$(finding_kinds chip.fatbin --gpu 9.0a+PTX)" no-ptx/
}

@test "what a library chooses for itself is counted apart from what cudart would fail to load" {
    for gpu in 80 90; do
        fatbin_of for$gpu.fatbin "$CUDA_DIR" sm_$gpu.cubin
        bin2c --const --name for$gpu for$gpu.fatbin >for$gpu.c
    done
    wrap for80.fatbin | gcc -shared for{80,90}.c -xassembler - -o mixed.so
    run -1 fatweld check mixed.so --gpu sm_90
    contains "${lines[0]}" "mixed.so: container 1 (kernel for80): no code for sm_90"
    contains "${lines[1]}" "not judged: 1 container for other GPUs in 1 file, among which the program chooses"
    same "$(finding_kinds mixed.so --gpu sm_100)" "no-code no-code no-code"
    run -0 fatweld package mixed.so --gpu sm_90
    lacks "$output" "no code at all"

    mkdir cubins
    cp for80.fatbin.sm_80.cubin cubins/gemm_sm80.cubin
    cp for90.fatbin.sm_90.cubin cubins/gemm_sm90.cubin
    fatweld check cubins --gpu sm_90 --json | jq -e '[.files[].chosen_at_run_time] == [1, 0]'
    cp cubins/gemm_sm80.cubin cubins/scan_sm80.cubin
    same "$(finding_kinds cubins --gpu sm_90)" no-code
}

@test "the files of a folder are held against each other" {
    mkdir tree
    echo '__managed__ int tally; __global__ void count() { tally++; }' >managed.cu
    nvcc -shared -Xcompiler -fPIC managed.cu -Xlinker -s -o tree/one.so
    cp tree/one.so tree/two.so
    same "$(finding_kinds tree)" managed-collision
    rm tree/*
    flang -fPIC -shared "$FIXTURES/shapes.f90" -o tree/types.so
    nvcc_with_descriptor "$FIXTURES/classify.cu"
    gcc -shared classify.o -o tree/kernels.so
    same "$(finding_kinds tree)" "$(finding_kinds tree/kernels.so tree/types.so)"
    same "$(finding_kinds tree | xargs -n 1 | uniq)" split-type
}

@test "the debug half of a file that fatweld linked is not damaged, and is not passed either" {
    needs flang eu-strip
    flang -fPIC -c "$FIXTURES/shapes.f90"
    nvcc_with_descriptor -arch=sm_90 "$FIXTURES/classify.cu"
    gcc -B"$(fatweld --print-ld-dir)" -shared shapes.o classify.o -o with_kernels.so
    gcc -B"$(fatweld --print-ld-dir)" -shared shapes.o -Wl,--fatweld-share-types=all -o without.so
    for library in with_kernels.so without.so; do
        objcopy --only-keep-debug $library gnu.debug
        eu-strip -f elfutils.debug $library
        for half in gnu.debug elfutils.debug; do
            run -0 fatweld check $library $half --gpu sm_90
            contains "$output" "$half: not checked, as it holds only debug information"
            contains "$(fatweld inspect $half)" "with only debug information"
            contains "$(fatweld package $half -o copy --gpu sm_90)" "only debug information"
            cmp $half copy
        done
    done
}

@test "1,100 files are checked under a limit of 1,024 descriptors" {
    library_with lib.so "$CUDA_DIR" sm_80.cubin
    mkdir many
    for hundred in {10..20}; do
        tee many/"$hundred"{00..99}.so <lib.so >/dev/null
    done
    run -1 prlimit --nofile=1024 fatweld check many/* --gpu sm_90
    contains "$output" "no-code: 1100 findings in 1100 files; build it for sm_90"
    same "${#lines[@]}" 5
}

@test "a relocatable cubin with shared and zeroed memory is not damaged" {
    nvcc -shared -arch=sm_80 "$OBJECTS/relocatable.o" -o lib.so
    nvcc -rdc=true -fatbin -arch=sm_100 "$FIXTURES/shared_memory.cu" -o blackwell.fatbin
    same "$(fatweld inspect --json --kernels --managed lib.so blackwell.fatbin | jq -c '[.files[].kernels[] | [.name, .copies]]')" \
        '[["_Z7reversePf",2],["_Z7reversePf",1]]'
}
