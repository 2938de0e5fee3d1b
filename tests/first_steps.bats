#!/usr/bin/env bats
# What a new user meets first: make demo, and the pages that start with an example. The README's
# commands install fatweld, so they are in install.bats.
load helpers

setup() {
    enter_test_folder
    needs flang device-runtime ptxas nvdisasm
    unset MAKEFLAGS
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

@test "those of 'Porting a program' do, with CMake and with fpm" {
    needs cmake
    local page=$ROOT/docs/porting.md tools
    tools=$("$ROOT/tools/fetch-release" fpm) || skip "needs fpm"
    cp "$ROOT"/examples/gas/* .
    same "$(cat ./*.f90 | grep -c '!.omp')" 1
    flang {roots,gas,main}.f90 -o on_host
    mkdir src app
    cp roots.f90 gas.f90 src
    cp main.f90 app
    echo 'name = "gas"' >fpm.toml
    rm ./*.mod
    PATH=$tools/bin:$PATH bash -ec "$(blocks_of "$page" sh)"
    same "$(blocks_of "$page" console | tail -n +2)" "$(./on_host)"
    same "$(on_simulator bash -c "$(blocks_of "$page" console | sed -n 's/^\$ //p')")" "$(./on_host)"
    same "$(on_simulator build/*/app/gas)" "$(./on_host)"
}

@test "the example that opens 'Linking' does" {
    local example
    example=$(blocks_of "$ROOT/docs/linking.md" console 1)
    ln -s "$ROOT/tests" .
    same "$(bash -ec "$(sed -n 's/^\$ //p' <<<"$example")")" "$(grep -v '^\$ ' <<<"$example")"
}
