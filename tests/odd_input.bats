#!/usr/bin/env bats
# Input that is damaged, past a limit, or merely saved and named as people do.
load helpers

# Under a cap on time and on memory. A sanitizer needs all the address space, so it has its own cap.
capped() {
    local cap=(prlimit --as=$((256 << 20)))
    ! grep -q __asan_init "$BUILD/bin/fatweld" ||
        cap=(env ASAN_OPTIONS="$ASAN_OPTIONS:allocator_may_return_null=1:max_allocation_size_mb=256:hard_rss_limit_mb=256")
    timeout 10 "${cap[@]}" "$@"
}

# usage: assemble_bytes FILE, from assembler directives on standard input
assemble_bytes() {
    as -o bytes.o
    objcopy -O binary -j .text bytes.o "$1"
}

# usage: zstd_entry FILE STORED_SIZE DECLARED_SIZE
zstd_entry() {
    assemble_bytes "$1" <<END
.long 0xBA55ED50, 0x100001
.quad 64 + $2
.long 0x1010002, 64
.quad $2
.long $2, 0, 0x10008, 90, 0, 0
.quad 0x8011, 0, $3
.zero $2
END
}

@test "a declared size is refused at once if it is past the limit, impossible, or more than there is" {
    zstd_entry huge 8 $((1 << 40))
    refuses 1 "huge: container 1: sm_90 cubin: it declares 1099511627776 bytes, past the limit" capped fatweld inspect --kernels huge
    zstd_entry lying 8 2000000000
    refuses 1 "its zstd data is damaged" capped fatweld inspect --kernels lying
    zstd_entry greedy 100000 2000000000
    refuses 1 "there is not enough memory for its 2000000000 bytes" capped fatweld inspect --kernels greedy
}

@test "too many entries are refused, and the most that are allowed are read" {
    entries() {
        printf '.long 0xBA55ED50, 0x100001\n.quad 64 * %d\n.rept %d\n.long 0x1010002, 64\n.zero 56\n.endr\n' "$1" "$1" | assemble_bytes many
    }
    entries 10000
    contains "$(capped fatweld inspect many)" "10000 uncompressed"
    entries 10001
    refuses 1 "many: a fatbin has more entries than the limit of 10000" capped fatweld inspect many
    printf '.long 0xAD10FF10, 2\n.quad 72, 32, 1 << 60\n.zero 40\n' | assemble_bytes images
    refuses 1 "is past the limit of 10000 images" capped fatweld inspect images
}

@test "response files and scripts that nest too deep, or multiply, are refused" {
    for i in {1..40}; do
        echo "@$((i + 1)).rsp @$((i + 1)).rsp" >"$i.rsp"
        echo "INPUT($((i + 1)).ld $((i + 1)).ld $((i + 1)).ld $((i + 1)).ld)" >"$i.ld"
    done
    refuses 1 "more response files than the limit of 10000" capped ld.fatweld @1.rsp
    refuses 1 "more scripts than the limit of 10000" capped ld.fatweld 28.ld
    echo @itself >itself
    refuses 1 "itself: response files nest more than 64 deep" capped ld.fatweld @itself
}

@test "each parser holds its properties on damaged forms of its seeds" {
    needs flang clang toolkit aarch64-linux-gnu-gcc ld.lld
    "$ROOT/tests/fuzz/make-seeds" seeds
    for target in fatbin:1000 concatenated:300 offload:1000 hip_bundle:500 bare_code:300 wheel:100 cubin:500 ptx:60 linked:150 link_line:300 gpu_list:100 baseline:300 hlfir:60 facts:500; do
        FUZZ_TARGET=${target%:*} PATH=/nowhere CUDA_PATH=/nowhere run -0 "$BUILD/tests/replay" "${target#*:}" seeds/"${target%:*}"/*
        [[ $output =~ ^[1-9][0-9]*" runs"$ ]]
    done
    # A file that is cut anywhere is refused, and stays as it is.
    for size in 3 63 500 5000 $(($(stat -c %s seeds/linked/library) - 1)); do
        head -c $size seeds/linked/library >cut.so
        for command in retrofit package check inspect 'extract -o out'; do
            read -ra command <<<"$command"
            refuses 1 "fatweld: error: cut.so: " capped fatweld "${command[@]}" cut.so
        done
        cmp cut.so <(head -c $size seeds/linked/library)
    done
}

@test "paths with spaces, other scripts and a shell's characters give the same bytes, and run nothing" {
    needs flang clang toolkit
    flang -fPIC -c "$FIXTURES/shapes.f90"
    nvcc_with_descriptor -arch=sm_90 "$FIXTURES/classify.cu"
    # shellcheck disable=SC2016
    for folder in plain 'а б 漢字 $(touch ran);`touch ran` "q'\''%s *'; do
        mkdir -p "$folder/tmp"
        cp ./*.o "$folder"
        export TMPDIR=$PWD/$folder/tmp
        for FATWELD_LD in bfd gold; do
            export FATWELD_LD
            gcc -B"$(fatweld --print-ld-dir)" -shared "$folder"/{shapes,classify}.o -Wl,-s,-soname,unit -o "$folder/lib$FATWELD_LD.so"
        done
        gcc -shared "$folder"/{shapes,classify}.o -s -o "$folder/libstock.so"
        fatweld package "$folder/libstock.so" --gpu 90
        fatweld extract "$folder/libstock.so" -o "$folder/out"
        fatweld check --json "$folder/libstock.so"
    done
    diff -r plain "$folder"
    [[ ! -e ran ]]
}

@test "PTX with CRLF, a byte order mark or a final NUL gives the same cubin" {
    needs ptxas
    fatweld device "$FIXTURES/constants.ll" --share-types=none --arch sm_90 -o clean.ptx
    sed 's/$/\r/' clean.ptx >crlf.ptx
    printf '\xef\xbb\xbf' | cat - clean.ptx >marked.ptx
    printf '\0' | cat clean.ptx - >ended.ptx
    for form in clean crlf marked ended; do
        mkdir $form
        fatweld device $form.ptx -o $form/unit.cubin 2>/dev/null
        cmp {clean,$form}/unit.cubin
    done
}
