#!/usr/bin/env bats
# The CUDA toolkit's own libraries: two of them, or under `make test-full` every one.
load helpers

libraries() {
    if [[ -n ${FULL:-} ]]; then
        find -H "$CUDA_DIR/lib64" -maxdepth 1 -name 'lib*' \( -name '*.so*' -o -name '*.a' \) -exec realpath {} + | sort -u
    else
        realpath "$CUDA_DIR"/lib64/lib{curand.so.10,cufftw.so.12}
    fi
}

sums() {
    find "$1" -type f -exec md5sum {} + | cut -d' ' -f1 | sort
}

@test "entry counts equal cuobjdump's, and extracted cubins are the same bytes" {
    needs toolkit cuobjdump jq
    for library in $(libraries); do
        rm -rf ours theirs
        mkdir ours theirs
        cubins=$( (cd theirs && cuobjdump -all -xelf all "$library" 2>&1) | grep -c '^Extracting' || true)
        ptx=$(cuobjdump -all -lptx "$library" 2>&1 | grep -c '^PTX file' || true)
        same "$library $(fatweld inspect --json "$library" |
            jq -r '.files[0].groups | [("cubin", "ptx") as $kind | map(select(.kind == $kind).entries) | add // 0] | join(" ")')" \
            "$library $cubins $ptx"
        ((cubins == 0)) || fatweld extract "$library" -o ours --kind cubin
        same "$(sums ours)" "$(sums theirs)"
    done
}

@test "packaged for sm_90, each library loads, also stripped, and what it keeps is unchanged" {
    needs toolkit cuobjdump jq
    gcc "$FIXTURES/open_library.c" -o open_library
    export LD_LIBRARY_PATH=$CUDA_DIR/lib64
    for library in $(libraries | grep -v '\.a$'); do
        echo "$library"
        rm -rf before after
        fatweld package "$library" -o slim.so --gpu sm_90 --json >report
        strip slim.so -o stripped.so
        # A library that needs the driver fails in the same way before and after.
        expected=$(./open_library "$library" || true)
        [[ $library != *curand* ]] || same "$(wc -l <<<"$expected")" 4
        same "$(./open_library ./slim.so)" "$expected"
        same "$(./open_library ./stripped.so)" "$expected"
        lints_no_worse "$library" slim.so
        [[ $library != *curand.so.10* ]] || (($(stat -c %s slim.so) <= 46000000))
        (($(jq '.files[0].kept' report))) || continue

        fatweld extract "$library" -o before
        fatweld extract slim.so -o after
        same "$(comm -13 <(sums before) <(sums after) | wc -l)" "$(jq '.files[0].compiled' report)"
        same "$(cuobjdump -all -lelf stripped.so | wc -l)" "$(find after -name '*.cubin' | wc -l)"
        fatweld package slim.so -o again.so --gpu sm_90
        cmp slim.so again.so
    done
}
