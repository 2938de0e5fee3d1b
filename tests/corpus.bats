#!/usr/bin/env bats
# The CUDA toolkit's own libraries: two of them, or under `make test-full` every one, and then real
# wheels too.
load helpers
load libraries

libraries() {
    if [[ -n ${FULL:-} ]]; then
        find -H "$CUDA_DIR/lib64" -maxdepth 1 -name 'lib*' \( -name '*.so*' -o -name '*.a' \) -exec realpath {} + | sort -u
    else
        realpath "$CUDA_DIR"/lib64/lib{curand.so.10,cufftw.so.12}
    fi
}

# usage: extract_like_cuobjdump FILE FOLDER OPTION...
# cuobjdump does not look in ordinary data, so what comes from there is taken out again.
extract_like_cuobjdump() {
    mkdir -p "$2"
    fatweld inspect --json "$1" >summary.json
    jq -e '.files[0] | .containers > .loose_containers' summary.json >/dev/null || return 0
    fatweld extract "$1" -o "$2" --json "${@:3}" 2>/dev/null |
        jq -r --slurpfile summary summary.json \
            '($summary[0].files[0] | .containers - .loose_containers) as $last | .files[] | select(.container > $last).path' |
        xargs -r -d '\n' rm
}

# usage: section_entries FILE KIND, which prints how many the fatbin sections hold
section_entries() {
    fatweld inspect --json --entries "$1" |
        jq --arg kind "$2" '[.files[0].entries[] | select(.kind == $kind and (.section | test("nv_(rel)?fatbin")))] | length'
}

@test "entry counts equal cuobjdump's, and extracted cubins are the same bytes" {
    needs toolkit cuobjdump jq
    for library in $(libraries); do
        rm -rf ours theirs
        mkdir ours theirs
        cubins=$( (cd theirs && cuobjdump -all -xelf all "$library" 2>&1) | grep -c '^Extracting' || true)
        ptx=$(cuobjdump -all -lptx "$library" 2>&1 | grep -c '^PTX file' || true)
        same "$library $(section_entries "$library" cubin) $(section_entries "$library" ptx)" "$library $cubins $ptx"
        ((cubins == 0)) || extract_like_cuobjdump "$library" ours --kind cubin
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

        extract_like_cuobjdump "$library" before
        extract_like_cuobjdump slim.so after
        same "$(comm -13 <(sums before) <(sums after) | wc -l)" "$(jq '.files[0].compiled' report)"
        same "$(cuobjdump -all -lelf stripped.so | wc -l)" "$(find after -name '*.cubin' | wc -l)"
        fatweld package slim.so -o again.so --gpu sm_90
        cmp slim.so again.so
    done
}

# By number, since packaging may take away the kernel that names a container.
findings_for_sm_90() {
    exits_0_or_1 fatweld check --json --gpu sm_90 "$1" | jq -r '.files[].findings[] | "\(.place | sub("^.*: container"; "") | sub(" \\(.*"; "")) \(.kind)"'
}

# usage: cuobjdump_agrees ORIGINAL PACKAGED
# It must read the result, and find there every sm_90 cubin of the original, byte for byte.
cuobjdump_agrees() {
    local older PATH=$PATH
    if ! cuobjdump -all -lelf "$1" >/dev/null; then # CUDA 13's rejects some cubins from CUDA 12.1
        needs_release older cuobjdump-12.9
        PATH=$older/bin:$PATH
    fi
    rm -rf before after ours
    mkdir before after
    env -C before cuobjdump -all -xelf all "$(realpath "$1")" >/dev/null
    env -C after cuobjdump -all -xelf all "$(realpath "$2")" >/dev/null
    extract_like_cuobjdump "$2" ours --kind cubin
    same "$(sums ours)" "$(sums after)"
    find before -type f ! -name '*.sm_90.cubin' ! -name '*.sm_90a.cubin' -delete
    same "$(comm -23 <(sums before) <(sums after))" ""
    same "$(section_entries "$2" ptx)" "$(cuobjdump -all -lptx "$2" 2>&1 | exits_0_or_1 grep -c '^PTX file')"
}

# usage: ships FOLDER. Takes it through inspect, check and package, into the folder slim.
ships() {
    local file files
    rm -rf slim
    fatweld package "$1" -o slim --gpu sm_90 --json >report
    mapfile -t files < <(jq -r '.files[].output | ltrimstr("slim/")' report)
    ((${#files[@]}))
    for file in "${files[@]}"; do
        echo "$file"
        fatweld inspect --entries --kernels --managed --grid-constants --mmra --json "$1/$file" "slim/$file" >lists.json
        # Only CUDA's code can be held against cuobjdump. Others' must stay as it is.
        if jq -e '.files[0].formats | . != [] and index("fatbin") == null' lists.json >/dev/null; then
            cmp "$1/$file" "slim/$file"
            continue
        fi
        fatweld check "$1/$file"
        same "$(findings_for_sm_90 "slim/$file")" "$(findings_for_sm_90 "$1/$file")"
        jq -e '.files[0] | .containers > .loose_containers' lists.json >/dev/null || continue
        jq -e '[.files[].kernels | length > 0] | .[0] == .[1]' lists.json
        cuobjdump_agrees "$1/$file" "slim/$file"
    done
}

@test "a tree, and in a full run each real wheel, goes through inspect, check and package" {
    needs toolkit cuobjdump jq
    local wheel
    mkdir tree
    cp "$CUDA_DIR"/lib64/lib{cudnn_cnn.so.9,cufftw.so.12} tree
    ships tree
    [[ -n ${FULL:-} ]] || return 0

    for name in xgboost nccl bitsandbytes onnxruntime; do
        needs_release wheel $name
        ships "$wheel"
        jq -e '[.files[].dropped] | add > 0' report
    done

    needs_release wheel cusparse
    ships "$wheel"
    (($(stat -c %s slim/nvidia/cusparse/lib/libcusparse.so.11) < 90000000))
    gcc "$FIXTURES/open_library.c" -o open_library
    ./open_library slim/nvidia/cusparse/lib/libcusparse.so.11

    needs_release wheel faiss
    ships "$wheel"
    diff -r "$wheel" slim

    needs_release wheel curand
    ships "$wheel"
    fatweld package "$wheel/nvidia/curand/lib/libcurand.so.10" -o blackwell.so --gpu sm_103
    same "$(entries blackwell.so | xargs -n 1 | uniq -c | xargs)" "11 sm_100.cubin"
}

@test "with every GPU kept a wheel shrinks, and in a full run xgboost and NCCL meet their sizes" {
    needs toolkit cuobjdump python3 unzip
    local folder
    # usage: shrinks WHEEL MOST_BYTES LIBRARY OPTION...
    shrinks() {
        rm -rf dist old new
        fatweld package "$1" -o dist --smallest "${@:4}"
        (($(stat -c %s dist/*.whl) <= $2))
        unzip -qj "$1" "$3" -d old
        unzip -qj dist/*.whl "$3" -d new
        for side in old new; do # without -all, it leaves out the relocatable containers
            env -C $side cuobjdump -xelf all -xptx all "${3##*/}" >/dev/null
            rm "$side/${3##*/}"
        done
        [[ -n $(sums old) ]]
        same "$(sums new)" "$(sums old)"
    }
    wheel_of fftw-1-py3-none-any.whl "$CUDA_DIR/lib64/libcufftw.so.12"
    shrinks fftw-*.whl "$(stat -c %s fftw-*.whl)" fftw/libcufftw.so.12
    [[ -n ${FULL:-} ]] || return 0
    needs_release folder xgboost.whl
    shrinks "$folder"/*.whl 78000000 xgboost/lib/libxgboost.so --driver 12.4
    needs_release folder nccl.whl
    shrinks "$folder"/*.whl 168000000 nvidia/nccl/lib/libnccl.so.2 --driver 12.4 --drop-relocatable
}
