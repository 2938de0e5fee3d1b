#!/usr/bin/env bats
# The GPU level: builds the bundle's folder, and runs it if this machine has a GPU.
load helpers

setup_file() {
    export BUNDLE=$BATS_FILE_TMPDIR/bundle
    have flang clang toolkit device-runtime || return 0
    [[ -e /dev/nvidiactl ]] || export BUNDLE_SMS=90 BUNDLE_PAIRS=calls # enough for the simulator
    "$ROOT/tests/gpu/make-bundle" "$BUNDLE"
}

@test "without a GPU the bundle says so and claims nothing" {
    needs flang clang toolkit device-runtime
    CUDA_VISIBLE_DEVICES='' run -77 "$BUNDLE/run"
    same "$output" "There is no GPU here, or no driver for CUDA 13. Nothing was tested."
}

@test "the bundle's programs need nothing from outside it but glibc" {
    needs flang clang toolkit device-runtime
    for program in "$BUNDLE"/{type_is-patched,slot,probes}; do
        same "$(LD_LIBRARY_PATH=$BUNDLE/lib ldd "$program" | grep '=>' | grep -vF "$BUNDLE" | exits_0_or_1 grep -vE 'lib[cm]\.so')" ""
    done
}

@test "the bundle's OpenMP tests pass on the simulator, with the bundle's own libraries" {
    needs flang clang toolkit device-runtime nvdisasm
    run -0 on_simulator "$BUNDLE/run" --simulated
    contains "$output" "GPU: none, but a simulator"
    contains "$output" "ok: fortran/heat prints what its host-only build does"
    grep -E '^timed: pairs/calls, .*: classes -?[0-9]+, flat -?[0-9]+$' <<<"$output"
}

@test "the bundle passes on this machine's GPU" {
    needs flang clang toolkit device-runtime
    run "$BUNDLE/run"
    ((status != 77)) || skip "needs a GPU"
    same "$status" 0
}
