#!/usr/bin/env bats
# What a new user meets first: make demo, and the page "Your first GPU program".
load helpers

setup() {
    enter_test_folder
    needs flang device-runtime ptxas nvdisasm
    unset MAKEFLAGS
}

# usage: blocks_of PAGE LANGUAGES
blocks_of() {
    awk -v wanted="^\`\`\`($2)\$" '/^```/ { is_inside = $0 ~ wanted; next } is_inside' "$1"
}

@test "make demo runs the solver on the CPU device and on the simulator, and says so" {
    CUDA_VISIBLE_DEVICES='' SIMULATOR_COUNTS=$PWD/counts.json run -0 "$ROOT/tools/demo"
    [[ $output == *"cannot find binding"*"It ran on libomptarget's CPU device"*"It ran on the sm_90 simulator, not on a GPU"* ]]
    same "$(grep -c steel <<<"$output")" 3
    same "$(jq .launches counts.json)" 4000
}

@test "make demo builds for the GPU that the driver has, and fails if that gives another answer" {
    build_standins # which cannot run a kernel
    STANDIN_SM=86 STANDIN_IS_QUIET=1 run -1 on_standin "$ROOT/tools/demo"
    contains "$output" "--offload-arch=sm_86"
    contains "$output" "That is not what the host printed."
    lacks "$output" simulator
}

@test "the commands of 'Your first GPU program' work as written, and print what it shows" {
    needs cmake
    local page=$ROOT/docs/first-program.md
    mkdir build
    ln -s "$ROOT/.tools" .
    ln -s "$BUILD"/{bin,tests} build
    blocks_of "$page" fortran >saved.f90
    # The reader saves the source on arriving in the new folder. Only console blocks show their output.
    awk '/^```/ { kind = substr($0, 4); if (kind == "sh") print "exec >/dev/null"; if (kind == "console") print "exec >&3" }
         /^```fortran/ { print "cp ../../saved.f90 areas.f90" }
         /^```/ { next }
         kind == "sh" || (kind == "console" && sub(/^\$ /, ""))' "$page" >steps.sh
    local path=${PATH//"$BUILD/bin:"/}
    env -u OMP_TARGET_OFFLOAD PATH="${path//"$LLVM_DIR/bin:"/}" bash -e steps.sh 3>printed
    same "$(<printed)" "$(blocks_of "$page" console | grep -v '^\$ ')"
    same "$(on_simulator build/first/project/areas)" "$(build/first/on_host)"
}
