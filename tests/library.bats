#!/usr/bin/env bats
# libfatweld as a guest in another program's process, and the command as the owner of its own:
# signals, children, cancelling, and the plumbing beneath them.
# shellcheck disable=SC2016 # the stand-in for ptxas expands its own variables
load helpers
load libraries

WHEEL=solver-1-py3-none-linux_x86_64.whl

# The files in "tree" hold only PTX, so packaging them runs ptxas. ready.so needs no child.
setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    export MADE=$PWD
    have toolkit python3 || return 0
    build_with_libfatweld -I"$ROOT/include" "$FIXTURES/library_host.c" -o host
    mkdir tree
    BALLAST=8 library_with tree/one.so "$CUDA_DIR" sm_80.ptx
    BALLAST=9 library_with tree/two.so "$CUDA_DIR" sm_80.ptx
    library_with ready.so "$CUDA_DIR" sm_{80,90}.cubin
    wheel_of $WHEEL ready.so unit.fatbin
}

setup() {
    enter_test_folder
    needs toolkit cuobjdump python3
    cp -r "$MADE"/{tree,ready.so,"$WHEEL"} .
}

host() {
    timeout -s KILL 60 "$MADE/host" "$@"
}

# usage: before_ptxas SHELL_LINE. From now on, each compilation by ptxas runs that line first.
before_ptxas() {
    mkdir -p bin
    printf '#!/bin/sh\n[ "$1" = --version ] || { %s; }\nexec "%s" "$@"\n' "$1" "$CUDA_DIR/bin/ptxas" >bin/ptxas
    chmod +x bin/ptxas
    PATH=$PWD/bin:$PATH
}

# usage: ptxas_sends SIGNAL. It goes to HOST_PID, and ptxas then waits to be sent the same.
ptxas_sends() {
    before_ptxas "trap 'touch ptxas-got-it; exit 1' $1; kill -$1 \$HOST_PID; while kill -0 \$HOST_PID; do sleep 0.05; done"
}

# Runs fatweld with its own number in HOST_PID. Any options of env come first.
as_host() {
    timeout -s KILL 60 bash -c 'HOST_PID=$$ exec env "$@"' _ "$@"
}

nothing_is_left() {
    same "$(find . -name 'fatweld-*')" ""
}

@test "the library imports nothing that could catch, block or raise a signal" {
    imports=$(nm -D --undefined-only "$BUILD/lib/libfatweld.so")
    contains "$imports" posix_spawnp
    for name in sigaction signal signalfd sigprocmask pthread_sigmask sigpending raise; do
        lacks "$(awk '{ sub(/@.*/, ""); print "<" $2 ">" }' <<<"$imports")" "<$name>"
    done
}

@test "a host that reaps every child, or ignores them, hides neither ptxas's success nor its failure" {
    for habit in with_reaper_thread ignoring_children; do
        same "$(host $habit tree/one.so $habit.so)" "done, 0 refused"
        same "$(entries $habit.so)" sm_90.cubin
    done
    before_ptxas "'$CUDA_DIR/bin/ptxas' \"\$@\"; echo 'ptxas fatal : out of luck' >&2; exit 1"
    for habit in with_reaper_thread ignoring_children; do
        run -0 host $habit tree/one.so failed.so
        contains "$output" "warning: tree/one.so: PTX stays"
        contains "$output" "out of luck"
        same "$(entries failed.so)" sm_80.ptx
    done
}

@test "the host hears of its own child while ptxas runs" {
    before_ptxas 'kill -KILL $OWN_CHILD; until [ -e heard ]; do kill -0 $HOST_PID || exit; sleep 0.05; done'
    same "$(host with_own_child tree/one.so out.so)" "done, 0 refused"
    [[ -e heard ]]
}

@test "a signal that the host catches, or keeps pending, costs no file" {
    same "$(host with_pending_signal tree pending)" $'done, 0 refused\npending: 1'
    before_ptxas 'kill -INT $HOST_PID'
    same "$(host catching_interrupts tree caught)" $'done, 0 refused\ncaught: 1'
    for file in {pending,caught}/{one,two}.so; do
        same "$(entries "$file")" sm_90.cubin
    done
}

@test "a signal that the host catches does not fail a copy that it interrupts" {
    needs strace
    ASAN_OPTIONS=${ASAN_OPTIONS:-}:detect_leaks=0 run -0 \
        strace -o /dev/null -e inject=sendfile:signal=INT:error=EINTR:when=1 "$MADE/host" catching_interrupts ready.so out.so
    same "$output" $'done, 0 refused\ncaught: 1'
    fatweld package ready.so -o plain.so --gpu sm_90 --driver 13.0
    cmp out.so plain.so
}

@test "a host with two threads cancels on SIGTERM: ptxas ends, the input is whole, nothing is left" {
    ptxas_sends TERM
    same "$(host cancelling_on_signal tree tree)" "status 3: cancelled"
    [[ -e ptxas-got-it ]]
    diff -r tree "$MADE/tree"
    nothing_is_left
}

@test "a cancel at any point is reported, and the context serves the next call" {
    mkdir folder
    cp ready.so "$MADE/unit.fatbin" folder
    for input in ready.so folder $WHEEL; do
        mkdir -p cancelled plain
        same "$(host cancelling_ever_later "$input" "cancelled/$input" | uniq)" $'status 3: cancelled\ndone, 0 refused'
        fatweld package "$input" -o "plain/$input" --gpu sm_90 --driver 13.0
    done
    diff -r cancelled plain
    nothing_is_left
}

@test "progress comes on the calling thread" {
    run -0 host watching_progress ready.so out.so
    contains "$output" "sound progress in ready.so"
    run -0 host watching_progress tree out
    contains "$output" "done, 0 refused"
    lacks "$output" wrong
}

@test "loading with the driver keeps the caller's CUDA context" {
    needs clang
    build_standins
    same "$(on_standin host with_cuda_context ready.so unused)" "status 0, context 7"
    contains "$(calls)" load-fatbin
}

@test "a library without the command beside it says what is missing" {
    mkdir lib
    cp "$BUILD/lib/libfatweld.so.0" lib
    LD_LIBRARY_PATH=lib run -0 host ignoring_children tree/one.so out.so
    contains "$output" "/bin/fatweld: cannot run: No such file or directory; libfatweld needs it"
}

@test "the command passes a signal to the ptxas of any thread, cleans up, and ends by that signal" {
    ptxas_sends HUP
    run -129 as_host --default-signal=HUP fatweld package tree --gpu sm_90 --driver 13.0
    lacks "$output" fatweld:
    [[ -e ptxas-got-it ]]
    diff -r tree "$MADE/tree"
    nothing_is_left
}

@test "the command goes on ignoring what its parent ignores, but still learns how ptxas ended" {
    before_ptxas 'kill -HUP $HOST_PID'
    as_host --ignore-signal=HUP,CHLD fatweld package tree/one.so --gpu sm_90 --driver 13.0
    same "$(entries tree/one.so)" sm_90.cubin
}

@test "the driver's functions and numbers are declared as the toolkit declares them" {
    header=$ROOT/src/abi/libcuda.h
    {
        printf '#include <cuda.h>\n#include "abi/libcuda.h"\n'
        # cuda.h renames some functions with macros. Without those, a superseded name is undeclared.
        sed -nE 's/^typedef CudaResult (\w+)_type\(.*/#undef \1\n_Static_assert(__builtin_types_compatible_p(__typeof__(\1), \1_type), "\1");/p' "$header"
        sed -nE 's/^ +CUDA_(ATTRIBUTE_\w+) = .*/_Static_assert((int)CUDA_\1 == (int)CU_DEVICE_\1, "\1");/p' "$header"
    } >compare.c
    same "$(grep -c '_type)' compare.c)" "$(grep -c '_type(' "$header")"
    contains "$(cat compare.c)" CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR
    gcc -fsyntax-only -I"$ROOT/src" -I"$CUDA_DIR/include" compare.c
}

@test "a write that fails only when its file is closed is refused" {
    gcc -shared -fPIC "$FIXTURES/failing_close.c" -o failing_close.so
    on_full_server() {
        ASAN_OPTIONS=${ASAN_OPTIONS:-}:verify_asan_link_order=0 LD_PRELOAD=./failing_close.so fatweld "$@"
    }
    mkdir out
    refuses 1 "out/ready.so.1.sm_80.cubin: cannot write: Disk quota exceeded" on_full_server extract ready.so -o out
    refuses 1 "cannot write a temporary file: Disk quota exceeded" on_full_server inspect $WHEEL
    refuses 1 "ready.so: cannot write: Disk quota exceeded" on_full_server package ready.so --gpu sm_90 --driver 13.0
    cmp ready.so "$MADE/ready.so"
}

@test "a wrong size for the entries of an ELF file's tables is refused" {
    for field in e_phentsize:54 e_shentsize:58; do
        cp ready.so damaged.so
        overwrite damaged.so "${field#*:}" '\x30'
        for command in inspect check retrofit package; do
            refuses 1 "damaged.so: damaged ELF file: ${field%:*} is not the size of a" fatweld $command damaged.so
        done
    done
}

@test "options take any place, but no abbreviation" {
    wanted=$(fatweld extract ready.so -o -out --arch sm_90 --dry-run --json)
    contains "$wanted" '"-out/ready.so.2.sm_90.cubin"'
    same "$(fatweld extract -o-out --arch sm_90 ready.so --dry-run --json)" "$wanted"
    same "$(POSIXLY_CORRECT=1 fatweld extract ready.so --output -out --arch=sm_90 --dry-run --json --)" "$wanted"
    cp ready.so ./--json
    contains "$(fatweld inspect -- --json)" "--json: "
    for option in --js --dry --ar=sm_90 --json=yes -json ---json --o ---; do
        refuses 2 "unknown option '$option'" fatweld extract ready.so -o out "$option"
    done
    refuses 2 "unknown option '-oout'" fatweld inspect ready.so -oout
    FATWELD_FLAGS=share-types=none refuses 2 "FATWELD_FLAGS: unknown option 'share-types=none'" ld.fatweld
    refuses 2 "-o needs a value" fatweld extract ready.so -o
    refuses 2 "--arch needs a value" fatweld extract ready.so -o out --arch=
}

@test "a retrofit's report says what it did, as JSON and as text" {
    needs flang clang jq
    build_shims
    link_openmp "$CPU" "$CASES/type_is.f90" -o stock
    host retrofitting stock shared >first.json 2>text
    same "$(cat text)" "shared: now shares shapes::circle, shapes::shape with the device"
    same "$(jq -r '"\(.command) \(.path) \(.output) \(.changed) \(.size_before) \(.size_after)"' first.json)" \
        "retrofit stock shared true $(stat -c %s stock shared | xargs)"
    same "$(./shared)" "$(right_answer type_is)"
    same "$(host retrofitting shared again | jq -r '"\(.changed): \(.summary)"')" "false: fatweld has already been through it"
}
