#!/usr/bin/env bats
# What package keeps and compiles for each GPU, what check makes of it, and what both refuse.
load helpers
load libraries

setup() {
    enter_test_folder
    needs toolkit cuobjdump jq
    needs_release CUDA_12 cuda-12.9
}

# usage: keeps GPU 'ENTRY...' 'KEPT...'
keeps() {
    echo "$1 from $2"
    # shellcheck disable=SC2086
    library_with lib.so "$CUDA_12" $2
    without_ptxas fatweld package lib.so -o slim.so --gpu "$1"
    same "$(entries slim.so)" "$3"
}

@test "a Tegra part's cubin never takes the place of one that a desktop GPU needs" {
    keeps sm_103 'sm_90.cubin sm_100.cubin sm_101.cubin sm_120.cubin' sm_100.cubin
    keeps sm_75 'sm_70.cubin sm_72.cubin' sm_70.cubin
    keeps sm_89 'sm_80.cubin sm_86.cubin sm_87.cubin' 'sm_86.cubin sm_87.cubin'
    keeps sm_62 'sm_60.cubin sm_61.cubin sm_53.ptx' sm_53.ptx
    library_with lib.so "$CUDA_12" sm_101.cubin sm_101f.ptx
    same "$(finding_kinds lib.so --gpu sm_103)" no-code
}

@test "where releases disagree, package keeps every candidate and check is unsure" {
    keeps sm_87 'sm_75.cubin sm_80.cubin sm_80.ptx' 'sm_80.cubin sm_80.ptx'
    fatweld check slim.so --gpu sm_87
    keeps sm_86 'sm_80.cubin sm_86.ptx' 'sm_80.cubin sm_86.ptx'
    library_with lib.so "$CUDA_12" sm_80.cubin
    run -1 fatweld check lib.so --gpu sm_87
    contains "$output" "unsure whether it runs on sm_87: not every driver may take its sm_80 cubin; build it for sm_87"
    same "$(finding_kinds lib.so --gpu sm_87 --driver 12.6)" no-code
    fatweld check lib.so --gpu sm_87 --driver 13.2
    contains "$(fatweld package lib.so --gpu sm_87 2>&1)" "warning: lib.so: not every driver may find code for sm_87 in 1 container"
}

@test "sm_101 and sm_110 are one GPU" {
    keeps sm_110 'sm_100.cubin sm_101.cubin sm_120.cubin' sm_101.cubin
    same "$(finding_kinds slim.so --gpu sm_110)" unsure
    fatweld check slim.so --gpu sm_101 --driver 12.9
    fatweld check slim.so --gpu sm_110 --driver 13.5
    fatbin_of old.fatbin "$CUDA_12" sm_100.cubin sm_101.cubin
    fatbin_of new.fatbin "$CUDA_DIR" sm_100.cubin sm_110.cubin
    wrap old.fatbin new.fatbin | gcc -shared -xassembler - -o both.so
    fatweld package both.so --gpu sm_101
    same "$(entries both.so)" "sm_101.cubin sm_110.cubin"
}

@test "sm_107 takes its family's code, and needs its own driver" {
    keeps sm_107 'sm_100a.cubin sm_100f.cubin sm_101.cubin sm_103a.cubin' sm_100.cubin # cuobjdump leaves out the f
    contains "$(fatweld inspect slim.so)" sm_100f
    fatweld check slim.so --gpu sm_107 --driver 13.4
    run -1 fatweld check slim.so --gpu sm_107 --driver 13.3
    contains "$output" "driver 13.3 does not know sm_107; that GPU needs driver 13.4"
}

@test "plain and a-target PTX tie, so both are compiled or both stay, in either order" {
    for order in 'sm_90.ptx sm_90a.ptx' 'sm_90a.ptx sm_90.ptx'; do
        keeps sm_90 "sm_80.ptx $order" "$order"
        package lib.so native.so --gpu sm_90 --driver 13.0
        same "$(entries native.so)" "${order//ptx/cubin}"
    done
}

@test "an old GPU is held against the drivers that dropped it" {
    library_with lib.so "$CUDA_12" sm_50.cubin sm_70.cubin
    fatweld check lib.so --gpu sm_52,sm_70 --driver 13.0
    run -1 fatweld check lib.so --gpu sm_70 --driver 13.1
    contains "$output" "driver 13.1 no longer supports sm_70; that GPU needs driver 13.0 or older"
    same "$(finding_kinds lib.so --gpu sm_35 --driver 12.0)" "gpu-too-old no-code"
}

@test "with only a driver named, a file for no GPU that it supports does not pass" {
    library_with old.so "$CUDA_12" sm_60.cubin
    same "$(finding_kinds old.so --driver 13.1)" gpu-too-old
    library_with new.so "$CUDA_12" sm_120.cubin
    same "$(finding_kinds new.so --driver 12.4)" gpu-too-new
    library_with portable.so "$CUDA_12" sm_60.ptx
    fatweld check portable.so --driver 13.1
}

@test "libomptarget takes the first image that fits, and a Tegra part's does not count" {
    needs llvm-offload-binary
    fatbin_of unit.fatbin "$CUDA_12" sm_86.cubin sm_87.cubin
    image() { echo "--image=file=unit.fatbin.$1.cubin,triple=nvptx64-nvidia-cuda,arch=$1,kind=openmp"; }
    llvm-offload-binary -o good "$(image sm_86)" "$(image sm_87)"
    llvm-offload-binary -o doubtful "$(image sm_87)" "$(image sm_86)"
    fatweld check good --gpu sm_89
    run -1 fatweld check doubtful --gpu sm_89
    contains "$output" "it may take its sm_87 image, and then fail; build it for sm_89"
}

@test "a GPU that does not exist is wrong usage, unless the file was built for it" {
    mkdir tree
    library_with tree/lib.so "$CUDA_12" sm_80.cubin sm_90.cubin
    cp tree/lib.so original.so
    for gpu in sm_890 sm_91; do
        for command in 'check tree/lib.so --gpu' 'package tree/lib.so --gpu' 'package tree --gpu' 'package tree --add-gpu'; do
            # shellcheck disable=SC2086
            refuses 2 "$gpu is not a GPU that fatweld knows, and $(cut -d' ' -f2 <<<"$command") has no code built for it" fatweld $command sm_80,$gpu
        done
    done
    cmp tree/lib.so original.so

    # The first entry's target becomes 91. Nothing says whether that is a Tegra part.
    overwrite tree/lib.so $(($(section_field tree/lib.so .nv_fatbin offset) + 16 + 0x1c)) '\x5b'
    cp original.so tree/other.so
    fatweld check tree/lib.so --gpu sm_91
    same "$(finding_kinds tree/lib.so tree/other.so --gpu sm_91)" unsure
    same "$(fatweld package tree --gpu sm_91 --json | jq -c '[.files[].kept]')" "[1,1]"
}

@test "a file with no code for any named GPU is refused alone, and passed over in a tree" {
    mkdir tree
    library_with tree/old.so "$CUDA_12" sm_70.cubin sm_80.cubin
    library_with tree/new.so "$CUDA_12" sm_80.cubin sm_90.cubin
    cp tree/old.so original.so
    message="tree/old.so: left as it is, because it has no code at all for sm_90 or sm_120, only for sm_70, sm_80"
    for options in --gpu --add-gpu '--dry-run --gpu' '-o out.so --gpu'; do
        # shellcheck disable=SC2086
        refuses 1 "error: $message" fatweld package tree/old.so $options sm_90,sm_120
    done
    run -0 fatweld package tree -o copy --gpu sm_90,sm_120
    contains "$output" "warning: $message"
    same "$(fatweld package tree --gpu sm_90 --json | jq -c '[.files[] | [.kept, .dropped, .left_because != null]]')" "[[1,1,false],[2,0,true]]"
    cmp original.so tree/old.so
    diff -r tree copy
}

@test "all and all-major leave every GPU the code that it had" {
    fatbin_of unit.fatbin "$CUDA_DIR" sm_{80,86,100}.cubin sm_{80,100}.ptx
    every=8.0,8.6,8.7,8.9,9.0,10.0,10.3,11.0,12.0,12.1
    fatweld check unit.fatbin --gpu $every
    for word in all all-major; do
        fatweld package unit.fatbin -o $word.fatbin --gpu $word
        fatweld check $word.fatbin --gpu $every
    done
    same "$(entries all.fatbin)" "$(entries unit.fatbin)"
    same "$(entries all-major.fatbin)" "sm_80.cubin sm_100.cubin sm_80.ptx sm_100.ptx"
}

@test "a large PTX entry is compiled only on request" {
    fatbin_of unit.fatbin "$CUDA_DIR" sm_80.ptx
    { cat unit.fatbin.sm_80.ptx && printf '.file 1 "%s"\n' "$(printf %09000000d 0)"; } >large.ptx
    fatbinary -64 --create=large.fatbin --image3=kind=ptx,sm=80,file=large.ptx
    run -0 fatweld package large.fatbin -o out.fatbin --gpu sm_90
    contains "$output" "9.0 MB of PTX stay for the driver to compile; --add-gpu sm_90 compiles them now"
    same "$(entries out.fatbin)" sm_80.ptx
    fatweld package large.fatbin -o out.fatbin --gpu sm_90 --add-gpu sm_90 --driver 13.0
    same "$(entries out.fatbin)" sm_90.cubin
}

@test "--add-gpu compiles PTX for those GPUs, and drops nothing" {
    PTX_VERSION=9.0 library_with lib.so "$CUDA_DIR" sm_75.cubin sm_80.cubin sm_80.ptx
    run -0 package lib.so more.so --add-gpu sm_86,sm_87,sm_120
    contains "$output" "3 kept, 0 dropped, 2 compiled"
    same "$(entries more.so)" "sm_87.cubin sm_120.cubin sm_75.cubin sm_80.cubin sm_80.ptx"
    register more.so
    contains "$(cuobjdump -sass -arch sm_120 registered.1.fatbin)" "Function : unit"
    package lib.so both.so --gpu sm_75 --add-gpu sm_120 --driver 13.0
    same "$(entries both.so)" "sm_120.cubin sm_75.cubin"
    refuses 1 "none of its code could be compiled for sm_120" without_ptxas fatweld package lib.so --add-gpu sm_120
    contains "$output" "a cubin needs ptxas"
}

@test "a cubin that is added does not hide a later GPU's own PTX from it" {
    library_with lib.so "$CUDA_DIR" sm_80.ptx sm_89.ptx
    package lib.so more.so --add-gpu sm_86 --driver 13.0
    same "$(entries more.so)" "sm_86.cubin sm_89.cubin sm_80.ptx sm_89.ptx"
    contains "$(cuobjdump -sass -arch sm_89 more.so)" 0x59
}

@test "a ptxas that is too new is asked only for its version" {
    fatbin_of unit.fatbin "$CUDA_12" sm_80.ptx
    wrap unit.fatbin unit.fatbin | gcc -shared -xassembler - -o lib.so
    mkdir watched
    printf '#!/bin/sh\necho "$@" >>%s/asked\nexec %s/bin/ptxas "$@"\n' "$PWD" "$CUDA_DIR" >watched/ptxas
    chmod +x watched/ptxas
    PATH=$PWD/watched:$PATH run -0 fatweld package lib.so --gpu sm_86,sm_90
    contains "$output" "this ptxas makes cubins that need driver 13.0"
    same "$(cat asked)" --version
    # Every driver for this GPU takes them.
    fatweld package lib.so --gpu sm_110
    same "$(entries lib.so)" "sm_110.cubin sm_110.cubin"
}

@test "a file does not grow for a driver that cannot load it anyway" {
    BALLAST=200000 CODEC=zstd library_with new.so "$CUDA_DIR" sm_80.cubin sm_90.cubin
    run -0 fatweld package new.so -o same.so --driver 12.2
    contains "$output" "its code still needs driver 13.0"
    cmp new.so same.so
    BALLAST=200000 CODEC=zstd library_with old.so "$CUDA_12" sm_80.cubin sm_90.cubin
    package old.so readable.so --driver 12.2
    same "$(fatweld inspect --json readable.so | jq .files[0].compression.lz4)" 2
}
