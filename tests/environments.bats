#!/usr/bin/env bats
# Installed Python environments: a small one from each installer, and in `make test-full` PyTorch's.
load helpers
load libraries

WHEEL=solver-1-py3-none-any.whl

# A library with debug information, one container for two GPUs and one for an older GPU alone; a
# copy that patchelf has edited; and a second package with a bare fatbin.
setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    export WHEELS=$PWD
    have toolkit patchelf python3 || return 0
    BALLAST=30000 fatbin_of both.fatbin "$CUDA_DIR" sm_{80,90}.cubin
    BALLAST=30000 fatbin_of older.fatbin "$CUDA_DIR" sm_80.cubin
    echo 'int answer(void) { return 42; } void __cudaRegisterFatBinary(void) {}' >answer.c
    wrap both.fatbin older.fatbin | gcc -g3 -shared -fPIC answer.c -xassembler - -o libsolver.so
    patchelf --set-rpath "/$(printf %0300d 0)" libsolver.so --output 'libedited, "too".so'
    wheel_of $WHEEL libsolver.so libedited*.so
    wheel_of kernels-2-py3-none-any.whl libsolver.so both.fatbin
}

setup() {
    enter_test_folder
    needs toolkit cuobjdump jq patchelf python3
    needs_release UV uv
    PATH=$(echo "$UV"/*.data/scripts):$PATH
    export UV_CACHE_DIR=$PWD/cache UV_NO_CONFIG=1 UV_OFFLINE=1
    PYTHON=$(python3 -c 'import sys; print(sys.executable)')
    mkdir cache
}

# usage: install pip|copy|hardlink|symlink WHEEL... Makes the environment "v [1]", and sets SITE.
install() {
    uv venv -q --clear --python "$PYTHON" 'v [1]'
    if [[ $1 == pip ]]; then
        "$PYTHON" -m pip --python 'v [1]/bin/python' install -q --no-index --no-deps --disable-pip-version-check "${@:2}"
    else
        uv pip install -q --python 'v [1]/bin/python' --link-mode "$1" --no-index --no-deps "${@:2}"
    fi
    SITE=$(echo 'v [1]'/lib/python*/site-packages)
}

in_environment() {
    'v [1]/bin/python' -I -B "$@"
}

records_hold() {
    same "$("$PYTHON" "$FIXTURES/verify_records.py" "${1:-$SITE}")" ""
}

# Names, sizes and dates. A file that is written in place gets a new date.
cache_state() {
    find cache -type f -printf '%p %s %T@\n' | sort
}

dates_in() {
    find -L "$1" -type f -printf '%P %T@\n' | sort
}

libraries_that_load() {
    local library
    while IFS= read -r library; do
        ! in_environment -c 'import ctypes, sys; ctypes.CDLL(sys.argv[1])' "$library" 2>/dev/null || echo "$library"
    done < <(find -L "$SITE" -type f -name '*.so*' | sort)
}

# The name of its file and the hash of each cubin for sm_90, as cuobjdump gives them.
hopper_cubins() {
    local file
    while IFS= read -r file; do
        rm -rf cubins && mkdir cubins
        env -C cubins cuobjdump -all -xelf .sm_90 "../$file" >/dev/null 2>&1 || true # it may have none
        sums cubins | awk -v file="$file" '{ print file, $0 }'
    done < <(jq -r '.files[] | select(.containers > .loose_containers and (.formats | index("fatbin"))).path' inspected.json) | sort
}

# usage: packages_whole PROGRAM, which is Python that prints the same before and after
packages_whole() {
    fatweld inspect --json "$SITE" >inspected.json
    observe() { in_environment -c "$1" && libraries_that_load && dates_in "$SITE" && cache_state; }
    observe "$1" >before.txt
    hopper_cubins >cubins.before
    [[ -s cubins.before ]]
    /usr/bin/time -f '%U %S %M' -o package.cost fatweld package "$SITE" --gpu H100 --strip >package.txt 2>package.log
    cat package.log package.txt
    observe "$1" | diff before.txt -
    same "$(hopper_cubins | comm -13 - cubins.before)" ""
    records_hold
    lacks "$(<package.log)" warning
    (($(cat package.log package.txt | wc -l) <= 24))
}

@test "an environment from pip, or from uv in each mode, shrinks and stays whole" {
    for mode in pip copy hardlink symlink; do
        install $mode "$WHEELS"/*.whl
        run -1 fatweld check "$SITE" --gpu H100
        contains "$output" "3 findings; it has 4 files with device code"
        contains "$(fatweld inspect "$SITE" | tr -s ' ')" " solver 2 "
        packages_whole 'import solver; print(solver.library.answer())'
        same "$(head -n 1 before.txt) $(grep -c '\.so$' before.txt)" "42 3"
        contains "$(<package.txt)" "4 files changed, and 2 RECORDs"
        same "$(entries "$SITE/kernels/both.fatbin")" sm_90.cubin
        (($(stat -c %s "$SITE/solver/libsolver.so") < $(stat -c %s "$WHEELS/libsolver.so") / 4))
        [[ $mode != symlink || -L $SITE/solver/__init__.py ]]
        contains "$(fatweld package "$SITE" --gpu H100 --strip)" "0 files changed, and 0 RECORDs"
        uv pip uninstall -q --python 'v [1]/bin/python' solver kernels
        same "$(find "$SITE" -name '*.so')" ""
    done
}

@test "PyTorch's environment meets its size, time and memory" {
    [[ -n ${FULL:-} ]] || return 0
    local wheels
    needs_release wheels torch.whl
    install hardlink "$wheels"/*.whl
    run -1 /usr/bin/time -q -f '%U %S %M' -o check.cost fatweld check "$SITE" --gpu H100
    ((${#lines[@]} <= 24))
    same "$(finding_kinds "$SITE" --gpu H100 | xargs -n 1 | uniq)" no-code
    lacks "$output" libcufft
    packages_whole 'import hashlib, torch
torch.manual_seed(1)
print(hashlib.sha256((torch.rand(300, 300) @ torch.rand(300, 300)).numpy().tobytes()).hexdigest())'
    size=$(du -sb "$SITE" | cut -f1)
    echo "# $size bytes; check: $(<check.cost); package: $(<package.cost); $(wc -l <cubins.before) cubins" >&3
    ((size <= 3900000000))
    [[ $(readelf -d "$BUILD/bin/fatweld") != *libasan* ]] || return 0
    awk '{ exit $1 + $2 > 5 || $3 > 256 * 1024 }' check.cost
    awk '{ exit $1 + $2 > 30 || $3 > 512 * 1024 }' package.cost
}

@test "however a part of an environment is named, its RECORD follows and the cache stays" {
    for part in solver/libsolver.so solver/ ../../.. ../../../../alias.so; do
        install symlink "$WHEELS/$WHEEL"
        ln -sfn "$SITE/solver/libsolver.so" alias.so
        before=$(cache_state)
        fatweld package "$SITE/$part" --gpu sm_90 --strip
        same "$(entries "$SITE/solver/libsolver.so")" "sm_90.cubin sm_80.cubin"
        records_hold
        same "$(cache_state)" "$before"
        [[ -L alias.so && -L 'v [1]/bin/python' ]]
    done
}

@test "a copy of an environment has true RECORDs and its bytecode, and the original stays" {
    install pip "$WHEELS"/*.whl
    touch -d 2020-01-01 "$SITE/solver/__init__.py"
    "$PYTHON" -m compileall -q -f "$SITE"
    cp -a "$SITE" original
    fatweld package "$SITE" -o out --gpu sm_90 --json | jq -e '.packages | map(.changed_files)[:2] == [2, 2]'
    records_hold out
    same "$(dates_in out)" "$(dates_in original)"
    diff -r original "$SITE"
    run -0 env PYTHONPATH=out "$PYTHON" -S -B -v -c 'import solver'
    contains "$output" "solver/__pycache__"
    lacks "$output" "bytecode is stale"
    refuses 0 "4 files changed" fatweld package "$SITE" --gpu sm_90 --dry-run
    diff -r original "$SITE"
}

@test "a link that no package lists is judged, and never written through" {
    mkdir tree copy elsewhere
    cp "$WHEELS/libsolver.so" elsewhere
    ln -s ../elsewhere/libsolver.so tree/libsolver.so.1
    ln -s libsolver.so.1 tree/libsolver.so
    ln -s ../elsewhere tree/more
    run -1 fatweld check tree --gpu sm_90
    contains "$output" "tree/more: not read, as the link leads to another folder"
    contains "$output" "1 finding; it has 1 file with device code"
    run -0 fatweld package tree --gpu sm_90
    contains "$output" "2 symbolic links left alone, as what they lead to lies outside tree: tree/libsolver.so.1, tree/more"
    rm tree/*
    cp "$WHEELS/libsolver.so" tree
    ln -s ../elsewhere/libsolver.so copy
    fatweld package tree -o copy --gpu sm_90
    cmp elsewhere/libsolver.so "$WHEELS/libsolver.so"
    [[ ! -L copy/libsolver.so ]]
}

# usage: stopped_at_rename SIGNAL N COMMAND...
stopped_at_rename() {
    MAKEFLAGS=-j1 ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0 \
        strace -o /dev/null -e inject=rename:signal="$1":when="$2" "${@:3}"
}

@test "an interrupted run leaves RECORD true, and the run after a killed one clears up" {
    needs strace
    install hardlink "$WHEELS"/*.whl
    run -143 stopped_at_rename TERM 2 fatweld package "$SITE" --gpu sm_90
    same "$(entries "$SITE/kernels/both.fatbin")/$(entries "$SITE/solver/libsolver.so")" "sm_90.cubin/sm_80.cubin sm_90.cubin sm_80.cubin"
    records_hold

    mkdir -m 700 "$SITE/fatweld-source" "$SITE/fatweld-source/0"
    touch "$SITE/fatweld-source/0/notes"
    run -137 stopped_at_rename KILL 2 fatweld package "$SITE" --gpu sm_90
    left=$(echo "$SITE"/solver/fatweld-*)
    [[ -f $left/0/output && -n $("$PYTHON" "$FIXTURES/verify_records.py" "$SITE") ]]
    contains "$(fatweld inspect "$SITE")" "of device code in 4 files"
    flock "$left" fatweld package "$SITE/solver/libsolver.so" --compress none # as if it were still running
    [[ -d $left ]]
    run -0 fatweld package "$SITE" --gpu sm_90
    contains "$output" "$left: removed, as a killed run had left it"
    records_hold
    same "$(find "$SITE" -name 'fatweld-*')" "$SITE/fatweld-source"
}
