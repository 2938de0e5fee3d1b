#!/usr/bin/env bats
# The sm_90 simulator itself: its results against the host's, and what it refuses and counts.
load helpers

ORACLE=$ROOT/tests/simulator/oracle

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    have clang ptxas || return 0
    cubin_for_simulator "$ORACLE/behaviour.cu" behaviour.cubin -O2 -Xcuda-ptxas -w
    clang "$ORACLE/launch.c" -L"$BUILD/tests/simulator" -lcuda -o launch
}

launch() {
    needs clang ptxas nvdisasm
    SIMULATOR_COUNTS=counts.json on_simulator timeout 60 "$BATS_FILE_TMPDIR/launch" "${CUBIN:-$BATS_FILE_TMPDIR/behaviour.cubin}" "$@"
}

# usage: gives OUTPUT STEP...
gives() {
    run launch "${@:2}"
    same "$status: ${lines[*]}" "0: $1"
}

# usage: faults ERROR CAUSE STEP...
faults() {
    run -1 launch "${@:3}"
    contains "$output" "$2"
    same "${lines[-1]}" "error $1 from cuCtxSynchronize"
}

counted() {
    jq -r "[$1] | join(\" \")" counts.json
}

@test "random kernels give what they give on the host, however they are compiled" {
    needs clang ptxas nvlink nvdisasm
    local seed seeds=1
    [[ -z ${FULL:-} ]] || seeds=4
    for seed in $(seq $seeds); do
        "$ORACLE/generate" "$seed" 20 >many.cu
        "$ORACLE/run" many.cu "$seed" O2
        "$ORACLE/generate" "10$seed" 5 >few.cu
        "$ORACLE/run" few.cu "$seed" O0 debug linked
    done
}

@test "libdevice's mathematics agrees with the host's, in each rounding mode" {
    needs clang ptxas nvlink nvdisasm
    "$ORACLE/run" "$ORACLE/mathematics.cu" 1 O2 ${FULL:+O0 debug linked}
}

@test "the oracle sees a kernel that differs from the host" {
    needs clang ptxas nvdisasm
    printf '#include "oracle.h"\nKERNEL(k) { NOTE(0, THREAD + ON_EACH_SIDE(OWN_INDEX == 99, 0)); }\n' >wrong.cu
    run -1 "$ORACLE/run" wrong.cu 1 O2
    contains "$output" "k, thread 99: line 2 gave 0x14, where the host's line 2 gave 0x13"
    same "${lines[-1]}" "1 kernels, 160 values, 1 wrong"
}

@test "a kernel reaches the host's memory only where it is registered or pinned" {
    faults 700 "(not device memory, and not registered)" read
    faults 700 "(not device memory, and not registered)" registered read=512
    faults 700 "(read-only)" read-only write
    gives "42 42" read-only read read
    same "$(counted '.host_reads, .host_writes, .registered_ranges')" "2 0 1"
    gives "7 7" pinned write peek
    same "$(counted '.host_reads, .host_writes')" "0 1"
}

@test "the host cannot read device memory, and neither can another device" {
    gives 42 device-memory read
    same "$(counted '.host_reads, .device_bytes, .device_blocks')" "0 4096 1"
    run -139 launch device-memory peek
    run -1 launch device=1
    export SIMULATOR_DEVICES=2
    gives 42 device=1 device-memory read
    faults 700 "(another device's memory)" device-memory device=1 read
}

@test "an access out of bounds, after a free or out of line faults" {
    gives "0 5" device-memory read=511 read_shared=7
    faults 700 "(device memory, out of bounds or freed)" device-memory read=512
    faults 700 "(device memory, out of bounds or freed)" device-memory free read
    faults 700 "(device memory, out of bounds or freed)" device-memory use_after_free
    faults 700 "beyond the block's shared memory" read_shared=8
    faults 716 "misaligned" device-memory read_at_byte=4
}

@test "the stack is what the cubin states or the limit, whichever is more" {
    gives "3 500" recurse=3 use_stated_stack=500
    same "$(counted .deepest_stack)" 4096
    faults 700 "beyond the stack of 1024 bytes" recurse=100
    faults 700 "beyond the stack of 1024 bytes" use_unstated_stack=200
    gives "100 200" stack=16384 recurse=100 use_unstated_stack=200
}

@test "malloc in a kernel gives null when the heap is full, whose size is fixed once it is used" {
    gives 8 device-memory allocate=20
    same "$(counted '.heap_allocations, .heap_blocks, .heap_bytes')" "8 1 1048576"
    gives 20 device-memory heap=0x2000000 allocate=20
    run -1 launch device-memory allocate=1 heap=0x2000000
    same "${lines[-1]}" "error 1 from cuCtxSetLimit"
}

@test "an indirect call is counted, and one to the host faults" {
    needs clang ptxas nvlink
    cubin_for_simulator "$ORACLE/behaviour.cu" unit.cubin -O2 -fgpu-rdc --no-offload-new-driver
    nvlink -w -arch=sm_90 unit.cubin -o linked.cubin
    export CUBIN=linked.cubin
    gives "10 10" registered call=5 call=5
    same "$(counted .indirect_calls)" 2
    faults 718 "which is not device code" registered call
}

@test "a kernel prints, traps and fails an assertion" {
    gives "-3  2.50 text abc 0x500000000 x% 0" print=5
    faults 719 "a trap" trap
    contains "$output" "in thread 0 of block 0 of trap"
    faults 710 "file.cu:12: the assertion \`n > 0\` failed" fail_assertion
}

@test "barriers wait for no thread that has exited, a spinning thread lets others run, and a deadlock faults" {
    gives "1 40 96" threads=96 exit_while_others_wait={1,40,96}
    gives "9 9" threads=96 device-memory hand_over=9 wait_for_last_thread=9
    faults 719 "every thread waits for another" threads=64 deadlock
}

@test "it counts each thread's instructions, and each kind of driver call" {
    local base step
    instructions() { launch "$@" >/dev/null && counted .instructions; }
    base=$(instructions count_down=100)
    step=$(($(instructions count_down=101) - base))
    ((step > 1 && step < 10))
    same "$(instructions threads=50 count_down=200)" $((50 * (base + 100 * step)))
    gives "0 0" count_down count_down
    same "$(counted '.launches, .driver_calls_by_kind.cuLaunchKernel, .bytes_to_device, .bytes_to_host')" "2 2 16 16"
    same "$(counted .driver_calls)" "$(counted '.driver_calls_by_kind | add')"
}

@test "an instruction or a modifier that it does not know ends the run, but only if it is reached" {
    run -99 launch registered unknown_instruction=1
    contains "$output" "unknown instruction at unknown_instruction+"
    run -99 launch registered unknown_modifier
    contains "$output" "PRMT.F4E"
    gives 42 registered read
}

@test "a launch takes its context from its stream, or else needs a current one" {
    gives "-3  2.50 text abc 0 x%" no-context=1
    run -1 launch no-context=0
    same "$output" "error 201 from cuLaunchKernel"
}

@test "it refuses code for another GPU" {
    needs clang ptxas
    printf '.version 8.0\n.target sm_80\n.address_size 64\n.entry read() { ret; }\n' >old.ptx
    ptxas -arch=sm_80 old.ptx -o old.cubin
    CUBIN=old.cubin run -1 launch read
    same "$output" "error 209 from cuModuleLoadData"
}

@test "a listing is made once, and leaves nothing in TMPDIR" {
    export SIMULATOR_CACHE=$PWD/listings
    gives 42 registered read
    same "$(ls -A "$TMPDIR")" ""
    on_simulator env PATH=/nowhere "$BATS_FILE_TMPDIR"/{launch,behaviour.cubin} registered read
    SIMULATOR_CACHE='' run -99 on_simulator env PATH=/nowhere "$BATS_FILE_TMPDIR"/{launch,behaviour.cubin} registered read
    contains "$output" "cannot run nvdisasm"
}
