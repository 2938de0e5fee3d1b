#!/usr/bin/env bats
# Each format of device code through inspect, extract, check, package and type sharing, judged by its
# own toolchain's reader.
load helpers
load libraries

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    export OBJECTS=$PWD
    have flang clang toolkit || return 0
    build_standins
    flang -fPIC -c "$FIXTURES"/{shapes,main}.f90
    nvcc_with_descriptor -gencode 'arch=compute_80,code=[sm_80,compute_80]' \
        -gencode 'arch=compute_90,code=[sm_90,compute_90]' "$FIXTURES/classify.cu"
    fatweld extract classify.o -o parts >/dev/null
}

setup() {
    enter_test_folder
    needs flang clang toolkit cuobjdump nvdisasm jq
    local reader
    needs_release NEW cuda-13.5
    needs_release reader cuobjdump-13.5
    PATH=$reader/bin:$PATH
}

# usage: listed FILE. What inspect finds, as "sm_80 cubin, ...".
listed() {
    fatweld inspect --entries --json "$1" | jq -r '[.files[0].entries[] | "\(.target) \(.kind)"] | sort | join(", ")'
}

# usage: is_left FILE NOTE OPTION...
is_left() {
    run -0 fatweld package "$1" -o left "${@:3}"
    contains "$output" "$2"
    cmp "$1" left
}

# usage: with_types OBJECT ARG... Links it with a Fortran program that has types.
with_types() {
    flang "$OBJECTS"/{main,shapes}.o "$@" -L"$CUDART" -lcudart -Wl,-rpath,"$CUDART" -lstdc++
}

# usage: concatenated OUT KIND... Gives classify.o the fatbin that nvcc --concat would make of these.
concatenated() {
    local kind sm images=()
    for kind in "${@:2}"; do
        for sm in 80 90; do
            images+=("--image3=kind=${kind/cubin/elf},sm=$sm,file=$(echo "$OBJECTS"/parts/*.sm_$sm."$kind")")
        done
    done
    "$NEW/bin/fatbinary" -64 --concat --create="$1.fatbin" "${images[@]}"
    objcopy --update-section .nv_fatbin="$1.fatbin" "$OBJECTS/classify.o" "$1"
}

@test "concatenated entries are listed, extracted and checked as cuobjdump reads them" {
    for CODEC in speed size; do
        fatbin_of apart.fatbin "$NEW" sm_{80,86,100a,103,120f}.cubin sm_{80,90}.ptx
        images=()
        for entry in sm_{80,86,100a,103,120f}.cubin sm_{80,90}.ptx; do
            kind=${entry#*.} sm=${entry%.*}
            images+=("--image3=kind=${kind/cubin/elf},sm=${sm#sm_},file=apart.fatbin.$entry")
        done
        "$NEW/bin/fatbinary" -64 --concat --compress-mode=$CODEC --ident=unit.cu --cmdline=-O2 --create=all.fatbin "${images[@]}"
        wrap all.fatbin | gcc -shared -xassembler - -o lib.so
        same "$(listed lib.so)" "$(listed apart.fatbin)"
        fatweld inspect --entries --json lib.so | jq -e '.files[0] | .oldest_driver == "13.4" and all(.entries[]; .concatenated)'
        rm -rf ours theirs && mkdir theirs
        fatweld extract lib.so --kind cubin -o ours
        env -C theirs cuobjdump -xelf all ../lib.so
        same "$(sums ours)" "$(sums theirs)"
    done
    same "$(finding_kinds lib.so --gpu sm_86,sm_103 --driver 13.4)" ""
    same "$(finding_kinds lib.so --gpu sm_75)" no-code
    run -1 fatweld check lib.so --gpu sm_86 --driver 13.0
    contains "$output" "whose concatenation needs driver 13.4, not 13.0; recompress it with fatweld package --driver 13.0"
}

@test "packaging keeps a concatenated entry, thins it, or takes it apart for an older driver" {
    concatenated classify.o cubin ptx
    gcc -shared classify.o -o lib.so
    package lib.so same.so
    cmp lib.so same.so
    package lib.so older.so --driver 13.0
    same "$(entries older.so) $(finding_kinds older.so --driver 13.0)" "$(entries lib.so) "
    package lib.so slim.so --gpu sm_90
    same "$(entries slim.so)" sm_90.cubin

    fatbin_of three.fatbin "$NEW" sm_{80,86,90}.cubin
    fatweld package three.fatbin --smallest --driver 13.4
    fatweld package three.fatbin -o two.fatbin --gpu sm_80,sm_90
    fatweld inspect --entries --json two.fatbin | jq -e '[.files[0].entries[].concatenated] == [true, true]'
    mkdir theirs
    env -C theirs cuobjdump -xelf all ../two.fatbin
    cmp theirs/*sm_90.cubin three.fatbin.sm_90.cubin
}

@test "types are shared with concatenated entries, by a link and by a retrofit" {
    concatenated cubins.o cubin
    concatenated both.o cubin ptx
    for object in cubins.o both.o; do
        with_types $object -o stock
        same "$(finding_kinds stock | xargs -n 1 | uniq)" split-type
        silently with_types $object -fuse-ld=fatweld -o linked
        retrofit stock retrofitted
        for program in linked retrofitted; do
            mv $program a.out
            rm -f calls.log
            ./a.out
            if [[ $object == cubins.o ]]; then cubins_are_patched registered.1.fatbin 2; else slot_holds a.out; fi
            fatweld check a.out
        done
    done
}

@test "Tile IR is listed, extracted and kept, and check does not vouch for it" {
    if [[ -n ${FULL:-} ]]; then
        needs_release NEW tiles-13.5
        "$NEW/nvidia/cu13/bin/nvcc" -std=c++20 --enable-tile -arch=sm_100 --tilefatbin "$FIXTURES/tile.cu" -o tile.fatbin
        fatweld extract tile.fatbin --kind tile-ir -o real
        contains "$("$NEW/bin/tileirdisasm" real/*.tilebc)" "entry @_Z2tkPf"
    else # its compiler is a large download, so an entry of PTX is given that kind
        fatbin_of tile.fatbin "$NEW" sm_100.ptx sm_100a.cubin
        [[ $(listed tile.fatbin) == *ptx* ]]
        overwrite tile.fatbin "$(LC_ALL=C grep -obUaP '\x01\x00\x01\x01\x50\x00\x00\x00' tile.fatbin | cut -d: -f1)" '\x80'
    fi
    wrap tile.fatbin | gcc -shared -xassembler - -o lib.so
    contains "$(cuobjdump lib.so)" "Fatbin tile ir code"
    same "$(listed lib.so) $(entries lib.so)" "sm_100 tile-ir, sm_100a cubin sm_100a.cubin"
    fatweld extract lib.so --kind tile-ir -o before
    same "$(finding_kinds lib.so --gpu sm_100)" ""
    run -1 fatweld check lib.so --gpu sm_103
    contains "$output" "unsure whether it runs on sm_103: that rests on Tile IR entries"
    package lib.so slim.so --gpu sm_100 --smallest
    fatweld extract slim.so --kind tile-ir -o after
    same "$(sums after)" "$(sums before)"
}

@test "bare cubins among data, and .cubin and .ptx files, are read and left alone" {
    local older
    needs_release older cuda-12.9
    fatbin_of old.fatbin "$older" sm_{70,90a}.cubin sm_80.ptx
    fatbin_of new.fatbin "$NEW" sm_{86,100a}.cubin
    for cubin in ./*.cubin; do
        target=${cubin%.cubin}
        same "$(listed "$cubin")" "${target##*.} cubin"
        bin2c --const --name "code_${cubin//[^a-z0-9]/_}" "$cubin" >>arrays.c
    done
    gcc -shared arrays.c -o lib.so
    same "$(listed lib.so)" "sm_100a cubin, sm_70 cubin, sm_86 cubin, sm_90a cubin"
    fatweld extract lib.so -o out
    same "$(sums out)" "$(md5sum ./*.cubin | cut -d' ' -f1 | sort)"
    same "$(finding_kinds lib.so --gpu sm_75,sm_89,sm_90)/$(finding_kinds lib.so --gpu sm_103)" /no-code
    is_left lib.so "bare cubins are left as they are: 4 entries" --gpu sm_90
    is_left new.fatbin.sm_86.cubin "bare cubins are left as they are: 1 entry" --gpu sm_90
    same "$(finding_kinds new.fatbin.sm_86.cubin --gpu sm_89 --driver 12.8)" cubin-too-new

    { printf '\xef\xbb\xbf' && sed 's/$/\r/' old.fatbin.sm_80.ptx; } >windows.ptx
    for ptx in old.fatbin.sm_80.ptx windows.ptx; do
        same "$(listed $ptx)/$(finding_kinds $ptx --gpu sm_90)/$(finding_kinds $ptx --gpu sm_75)" "sm_80 ptx//no-code"
        fatweld extract $ptx -o "$ptx.out"
        assembles "$ptx".out/*.ptx
        is_left $ptx "bare PTX modules are left as they are" --gpu sm_90
    done
}

@test "bitcode files, cubins in zstd frames and PTX among data are counted, and left alone" {
    needs zstd
    fatbin_of unit.fatbin "$NEW" sm_100.cubin sm_80.ptx
    zstd -q unit.fatbin.sm_100.cubin -o sized.zst
    zstd -q <unit.fatbin.sm_100.cubin >piped.zst
    echo words | zstd -q >words.zst
    ld -r -b binary -z noexecstack {sized,words,piped}.zst -o frames.o
    gcc -shared frames.o -o frames.so
    same "$(listed frames.so)" "sm_100 cubin, sm_100 cubin"
    fatweld extract frames.so -o out
    same "$(sums out | uniq)" "$(md5sum <unit.fatbin.sm_100.cubin | cut -d' ' -f1)"
    is_left frames.so "cubins in bare zstd frames are left as they are: 2 entries" --gpu sm_90
    same "$(finding_kinds frames.so --gpu sm_90)/$(finding_kinds frames.so --gpu sm_103)" no-code/unsure

    { bin2c --const --padd 0 --name text unit.fatbin.sm_80.ptx && printf '%s\n' 'char start[] = ".version 8.0\n.target sm_90\n";'; } >text.c
    gcc -shared text.c -o text.so
    same "$(listed text.so)/$(finding_kinds text.so --gpu sm_75)" "sm_80 ptx/no-code"
    fatweld extract text.so -o text
    assembles text/*.ptx
    is_left text.so "bare PTX modules are left as they are: 1 entry" --gpu sm_90

    mkdir site
    echo 'int one(void) { return 1; }' >one.c
    clang --target=nvptx64-nvidia-cuda -march=sm_100 -nogpulib -emit-llvm -c one.c -o site/one.bc
    clang --target=amdgcn-amd-amdhsa -nogpulib -emit-llvm -c one.c -o site/amd.bc
    clang -emit-llvm -c one.c -o site/host.bc
    cp "$CUDA_DIR/nvvm/libdevice/libdevice.10.bc" sized.zst words.zst site
    wheel_of site-1-py3-none-any.whl site/*
    for tree in site site-1-*.whl; do
        same "$(fatweld inspect --json "$tree" | jq -r '.files[].groups[] | "\(.target) \(.kind)"' | paste -sd,)" \
            "amdgcn bitcode,nvptx64 bitcode,sm_100 bitcode,sm_100 cubin"
        same "$(finding_kinds "$tree" --gpu sm_90)" "no-code no-code"
    done
    is_left site/one.bc "bitcode files are left as they are: 1 entry" --gpu sm_90
}

# usage: three_units OUT FLAG... A static library whose main program calls across its units.
three_units() {
    echo '__device__ int ballast[9000] = {1}; __global__ void first() { ballast[1]++; } void run_first() { first<<<1, 1>>>(); }' >first.cu
    echo '__global__ void second() {} void run_second() { second<<<1, 1>>>(); }' >second.cu
    echo 'int plain(void) { return 7; }' >plain.c
    nvcc -gencode arch=compute_80,code=sm_80 -gencode arch=compute_86,code=sm_86 \
        -gencode 'arch=compute_90,code=[sm_90,compute_90]' "${@:2}" -c first.cu second.cu
    gcc -c plain.c
    ld -r first.o second.o -o a_member_with_two_units.o
    ar rc "$1" plain.o a_member_with_two_units.o
    echo 'void run_first(), run_second(); extern "C" int plain(); int main() { run_first(), run_second(); return plain() != 7; }' >main.cpp
}

@test "a static library packaged for one GPU has nvprune's choice, and still links" {
    local prune
    needs_release prune nvprune
    three_units lib.a
    for gpu in 80 86 90 89; do
        "$prune/bin/nvprune" -gencode arch=compute_$gpu,code=sm_$gpu lib.a -o theirs.a
        fatweld package lib.a -o ours.a --gpu sm_$gpu
        same "$(entries ours.a)" "$(entries theirs.a)"
    done
    same "$(entries ours.a) $(ar t ours.a | xargs)" "sm_86.cubin sm_86.cubin $(ar t lib.a | xargs)"
    fatweld package ours.a -o again.a --gpu sm_89
    cmp ours.a again.a
    for linker in $LINKERS; do
        clang++ -fuse-ld="$linker" main.cpp ours.a -L"$CUDART" -lcudart -Wl,-rpath,"$CUDART"
        ./a.out
        same "$(entries registered.1.fatbin) $(entries registered.2.fatbin)" "sm_86.cubin sm_86.cubin"
        contains "$(cuobjdump -res-usage registered.2.fatbin 2>&1)" second
    done
    # They part where a GPU has only PTX, which fatweld compiles, or nothing, which it will not ship.
    "$prune/bin/nvprune" -gencode arch=compute_100,code=sm_100 second.o -o theirs.o
    fatweld package second.o -o ours.o --gpu sm_100
    same "$(exits_0_or_1 entries theirs.o) $(entries ours.o)" "sm_90.ptx sm_100.cubin"
    refuses 1 "it has no code at all for sm_75" fatweld package lib.a --gpu sm_75
    ar rcT thin.a first.o
    refuses 1 "thin.a: a thin archive only names its objects" fatweld package thin.a --gpu sm_90
}

@test "packaged relocatable objects still go through a device link" {
    three_units lib.a -rdc=true
    fatweld package first.o --gpu sm_86
    fatweld package second.o --gpu sm_86 --smallest --driver 13.4
    same "$(entries first.o) $(entries second.o)" "sm_86.cubin sm_86.cubin"
    nvcc -arch=sm_86 -dlink first.o second.o -o linked.o
    contains "$(cuobjdump -res-usage linked.o 2>&1)" second
}

@test "an object is left alone where something points inside its container" {
    fatbin_of unit.fatbin "$NEW" sm_{80,90}.cubin
    { wrap unit.fatbin && printf '.data\n.quad container_1 + 200\n'; } | gcc -c -xassembler - -o unit.o
    is_left unit.o "1 container left alone, being referred to in a way that fatweld does not understand" --gpu sm_90
}

# usage: unbundles_alike FILE BUNDLE
unbundles_alike() {
    local id
    rm -rf ours theirs && mkdir theirs
    for id in $(clang-offload-bundler --list --type=o --input="$2" | grep -v '^host'); do
        clang-offload-bundler --unbundle --type=o --input="$2" --targets="$id" --output="theirs/$id"
    done
    fatweld extract "$1" -o ours
    same "$(sums ours)" "$(sums theirs)"
}

@test "HIP bundles, plain, compressed and relocatable, read as clang-offload-bundler reads them" {
    targets=--offload-arch=gfx90a:xnack-,gfx1100,gfx9-4-generic
    clang_hip $targets "$FIXTURES/add.hip" -o plain.o
    clang_hip $targets --offload-compress "$FIXTURES/add.hip" -o packed.o
    COMPRESSED_BUNDLE_FORMAT_VERSION=2 clang_hip $targets --offload-compress "$FIXTURES/add.hip" -o older.o
    for object in plain.o packed.o older.o; do
        objcopy -O binary -j .hip_fatbin $object bundle
        same "$(listed $object)" "gfx1100 hsaco, gfx9-4-generic hsaco, gfx90a:xnack- hsaco"
        unbundles_alike $object bundle
    done
    # Version 1 with zlib, which clang no longer writes but still reads.
    objcopy -O binary -j .hip_fatbin plain.o bundle
    python3 -c 'import sys, zlib, struct; plain = sys.stdin.buffer.read()
sys.stdout.buffer.write(b"CCOB" + struct.pack("<HHIQ", 1, 0, len(plain), 0) + zlib.compress(plain))' <bundle >oldest
    unbundles_alike oldest oldest
    same "$(listed ours/*gfx90a*)" "gfx90a:xnack- hsaco"
    clang_hip $targets -fgpu-rdc --no-offload-new-driver "$FIXTURES/add.hip" -o relocatable.o
    unbundles_alike relocatable.o relocatable.o

    gcc -shared plain.o packed.o -Wl,--allow-multiple-definition -o lib.so
    contains "$(fatweld inspect lib.so)" "of device code in 2 containers"
    fatweld check lib.so --gpu gfx1100,gfx942,gfx950,gfx90a:sramecc+:xnack-
    same "$(finding_kinds lib.so --gpu gfx90a)" "unsure unsure"
    same "$(finding_kinds lib.so --gpu gfx90a:xnack+,gfx1030)" "no-code no-code"
    run -1 fatweld check lib.so --gpu sm_90
    contains "$output" "lib.so: no code for sm_90, only for AMD GPUs"
    run -1 fatweld check "$OBJECTS/classify.o" --gpu gfx90a
    contains "$output" "no code for gfx90a, only for NVIDIA GPUs"
    is_left lib.so "HIP bundles are left as they are: 6 entries" --gpu sm_90,gfx90a
}

@test "type sharing is named as unsupported for HIP code that has a Fortran type" {
    clang_hip --offload-arch=gfx90a --offload-compress -DDEVICE_HAS_COPY "$FIXTURES/add.hip"
    objcopy --localize-symbol _QMshapesEXdtXcircle add.o
    message="gfx90a code object: any types in it stay private to the device, as type sharing is not supported for HIP bundles"
    run -0 flang -shared -fuse-ld=fatweld "$OBJECTS/shapes.o" add.o -o lib.so
    contains "$output" "add.o: $message"
    run -0 fatweld retrofit lib.so
    contains "$output" "lib.so: $message"
    contains "$(fatweld inspect lib.so)" "not supported for HIP bundles"
    run -1 fatweld check lib.so
    contains "$output" "fatweld cannot share types with this kind of code"
}

@test "AMD OpenMP images are read as llvm-offload-binary reads them, checked, left and named" {
    echo 'int __kmpc_target_init(void *a, void *b) { return -1; } void __kmpc_target_deinit(void) {}
        int __kmpc_get_hardware_thread_id_in_block(void) { return 0; }' >shim.c
    clang --target=amdgcn-amd-amdhsa -mcpu=gfx90a -nogpulib -flto -O2 -c shim.c
    link=(flang -fopenmp --offload-arch=gfx90a -nogpulib type_is.o -Xoffload-linker shim.o "-Wl,-rpath,$LLVM_DIR/lib")
    flang -O2 -fopenmp --offload-arch=gfx90a -nogpulib -c "$CASES/type_is.f90"
    "${link[@]}" -o stock
    same "$(listed type_is.o)/$(listed stock)" "gfx90a bitcode/gfx90a hsaco"
    llvm-objcopy --dump-section .llvm.offloading=images stock unused
    llvm-offload-binary images --image=file=theirs,arch=gfx90a
    fatweld extract stock --arch gfx90a -o ours
    cmp ours/* theirs
    contains "$(finding_kinds stock --gpu gfx942)" no-code
    lacks "$(finding_kinds stock --gpu gfx90a)" no-code
    run -0 fatweld package stock -o left --gpu sm_90 --share-types none
    contains "$output" "AMD OpenMP images are left as they are: 1 entry"
    run -0 "${link[@]}" -fuse-ld=fatweld
    contains "$output" "gfx90a image: any types in it stay private to the device, as type sharing is not supported for AMD OpenMP images"
}

@test "gfortran's nvptx offload is listed, left and named as unsupported" {
    needs gfortran x86_64-linux-gnu-accel-nvptx-none-gcc-12
    gfortran -O2 -fopenmp -foffload=nvptx-none -foffload-options=-misa=sm_80 -c "$CASES/type_is.f90"
    contains "$(fatweld inspect type_is.o)" "stored as:     GCC's offload modules"
    run -0 gfortran -B"$(fatweld --print-ld-dir)" -fopenmp -foffload=nvptx-none -foffload-options=-misa=sm_80 type_is.o
    contains "$output" "type_is.o: any types in its device code stay private to the device, as type sharing is not supported for GCC's offload modules"
    same "$(fatweld inspect --json a.out | jq '.files[0].entry_count')" "$(nm a.out | grep -c ' ptx_code_')"
    fatweld extract a.out --arch sm_80 -o out
    assembles out/*.ptx
    run -0 fatweld check a.out
    contains "$output" "types are not checked in GCC's offload modules"
    same "$(finding_kinds a.out --gpu sm_90)" unsure
    is_left a.out "GCC's offload modules are left as they are" --gpu sm_90
    contains "$(fatweld retrofit a.out 2>&1)" "type sharing is not supported for GCC's offload modules"
}

@test "a kind or a version that is not known is counted, kept and named, and never passes check" {
    fatbin_of known.fatbin "$NEW" sm_{80,90}.cubin
    cp known.fatbin kind.fatbin && overwrite kind.fatbin 16 '\x00\x40'
    cp known.fatbin version.fatbin && overwrite version.fatbin 4 '\x02'
    wrap {known,version,kind}.fatbin | gcc -shared -xassembler - -o lib.so
    contains "$(fatweld inspect lib.so)" "not known:     unknown fatbin version 2, sm_80 entry of kind 0x4000"
    run -1 fatweld check lib.so
    contains "$output" "fatweld cannot judge its unknown fatbin version 2, sm_80 entry of kind 0x4000, in 2 containers: 2, 3"
    package lib.so slim.so --gpu sm_90
    same "$(listed slim.so)" "sm_80 other, sm_90 cubin, sm_90 cubin, unknown other"
    register slim.so
    cmp registered.2.fatbin version.fatbin

    llvm-offload-binary -o images --image=file=known.fatbin.sm_80.cubin,triple=nvptx64-nvidia-cuda,arch=sm_80
    overwrite images 4 '\x03'
    printf 'CCOB\x09\0\x01\0 and the rest' >bundle
    objcopy --add-section .hip_fatbin=known.fatbin "$OBJECTS/main.o" other.o
    for file in images bundle other.o; do
        same "$(listed $file) $(finding_kinds $file)" "unknown other unjudged"
        is_left $file "containers of an unknown version are left as they are" --gpu sm_90
    done
}
