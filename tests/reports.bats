#!/usr/bin/env bats
# check as a gate for CI, the reports that say what to cut, and GPUs and drivers as people write them.
load helpers
load libraries

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    export OBJECTS=$PWD
    have toolkit || return 0
    cat >old.cu <<'END'
#ifdef NEW
#define CUB_200802_SM_800_900 CUB_200802_SM_900
#endif
namespace cub::CUB_200802_SM_800_900 {
template <class T> __global__ void EmptyKernel() {}
template __global__ void EmptyKernel<void>();
}
namespace solver {
template <class T, int N> struct Tile { T values[N]; };
template <class T> __global__ void sweep(T *tile) { for (auto &value : tile->values) value *= value; }
template __global__ void sweep(Tile<float, 4> *);
template __global__ void sweep(Tile<double, 64> *);
#ifdef NEW
template __global__ void sweep(Tile<float, 128> *);
__global__ void zero(int *out) { *out = 0; }
#else
__global__ void touch(int *out) { *out = 1; }
#endif
}
END
    nvcc -fatbin -gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=sm_90 old.cu -o old.fatbin
    nvcc -fatbin -gencode 'arch=compute_90,code=[sm_90,compute_90]' -DNEW old.cu -o new.fatbin
}

setup() {
    enter_test_folder
    needs toolkit cuobjdump jq
    needs_release OLD cuda-12.9
}

# usage: library_of OUT FATBIN...
library_of() {
    wrap "${@:2}" | gcc -shared -xassembler - -o "$1"
}

@test "many findings are grouped by cause on one screen, and JSON keeps every one" {
    fatbin_of hopper.fatbin "$OLD" sm_90a.cubin
    fatbin_of ampere.fatbin "$OLD" sm_80.cubin
    # shellcheck disable=SC2046
    library_of lib.so $(printf 'hopper.fatbin %.0s' {1..300}) ampere.fatbin
    run -1 fatweld check lib.so --gpu sm_80,sm_90
    same "${lines[0]}" "no-code: 300 findings in 1 file; build it for sm_80, or with PTX for an older GPU"
    same "${lines[1]}" "  lib.so: container 1 (kernel hopper): no code for sm_80, only sm_90a cubin"
    contains "$output" "no-code: 1 finding in 1 file; build it for sm_90"
    same "${#lines[@]}" 7
    same "$(finding_kinds lib.so --gpu sm_80,sm_90 | wc -w)" 301
}

@test "a baseline accepts known findings after a rebuild, and no others" {
    for name in hopper other; do fatbin_of $name.fatbin "$OLD" sm_90a.cubin; done
    fatbin_of common.fatbin "$OLD" sm_{80,90}.cubin
    library_of libsolver-0123abcd.so.1 common.fatbin hopper.fatbin
    wheel_of solver-1-py3-none-any.whl libsolver-0123abcd.so.1
    exits_0_or_1 fatweld check solver-1-*.whl --gpu sm_80 --json >known.json
    { printf '\xef\xbb\xbf' && sed 's/$/\r/' known.json; } >windows.json

    fatbin_of hopper.fatbin "$OLD" sm_{90a,100a}.cubin
    library_of libsolver-fedc9876.so.2 hopper.fatbin common.fatbin common.fatbin
    wheel_of solver-2-py3-none-any.whl libsolver-fedc9876.so.2
    for baseline in known.json windows.json; do
        run -0 fatweld check solver-2-*.whl --gpu sm_80 --baseline $baseline
        contains "$output" "no findings beyond the 1 in the baseline"
    done
    same "$(finding_kinds solver-2-*.whl --gpu sm_80,sm_75 --baseline known.json)" "no-code no-code no-code"
    for added in other hopper; do
        library_of libsolver.so hopper.fatbin $added.fatbin
        run -1 fatweld check libsolver.so --gpu sm_80 --baseline known.json
        contains "$output" "container 2 (kernel $added)"
        contains "$output" "1 finding beyond the 1 in the baseline"
    done

    fatweld inspect --json libsolver.so >inspect.json
    iconv -t UTF-16 known.json >wide.json
    head -c 100 known.json >cut.json
    refuses 1 "inspect.json: not a baseline" fatweld check libsolver.so --baseline inspect.json
    refuses 1 "wide.json: the baseline is in UTF-16" fatweld check libsolver.so --baseline wide.json
    refuses 1 ": not a baseline" fatweld check libsolver.so --baseline cut.json
}

@test "--max-size holds a file or a whole wheel against a budget" {
    BALLAST=1000000 library_with lib.so "$OLD" sm_90.cubin
    wheel_of solver-1-py3-none-any.whl lib.so
    for size in 1.1MB '1100 kB' 1MiB 1m 2GB "$(stat -c %s lib.so)"; do
        fatweld check lib.so --max-size "$size"
    done
    run -1 fatweld check lib.so --max-size 1MB
    contains "$output" "more than the limit of 1.0 MB"
    fatweld check solver-*.whl --max-size 100kB
    exits_0_or_1 fatweld check solver-*.whl --max-size 1kB --json >known.json
    same "$(jq -r '.files[].findings[] | "\(.kind) \(.place)"' known.json)" "too-large solver-1-py3-none-any.whl"
    wheel_of solver-1-py3-none-any.whl lib.so /bin/true
    same "$(finding_kinds solver-*.whl --max-size 1kB --baseline known.json)" too-large
    for size in big 1,5MB 0 -1 10XB; do
        refuses 2 "--max-size takes a size such as 100MB" fatweld check lib.so --max-size=$size
    done
}

@test "kernels are demangled as c++filt does, fit the terminal, and are summed by template" {
    fatweld inspect --kernels --json "$OBJECTS/old.fatbin" >report.json
    same "$(jq -r '.files[0].kernels[].demangled' report.json)" "$(jq -r '.files[0].kernels[].name' report.json | c++filt -p | sed 's/CUB_[0-9SM_]*:://')"
    jq -e '.files[0] | .templates[0] == {name: "solver::sweep", instances: 2, size: ([.kernels[] | select(.name | test("sweep")).size] | add)}' report.json
    COLUMNS=200 run -0 fatweld inspect --kernels "$OBJECTS/old.fatbin"
    contains "$output" "  solver::sweep<solver::Tile<double, 64> >"
    contains "$output" "  2 x solver::sweep"
    COLUMNS=45 run -0 fatweld inspect --kernels "$OBJECTS/old.fatbin"
    same "$(grep -F '64> >' <<<"$output" | wc -L)" 45
    contains "$(exits_0_or_1 fatweld check "$OBJECTS/old.fatbin" --gpu sm_75)" "container 1 (kernel solver::sweep): "
}

@test "diff says what grew, shrank, came and went" {
    run -0 fatweld diff "$OBJECTS"/{old,new}.fatbin
    same "$(awk '/ to / { print $1, $7, $8 }' <<<"$output" | sed 's/ $//' | sort | paste -sd,)" \
        "came sm_90 ptx,came solver::zero,grew sm_90 cubin,grew solver::sweep,shrank cub::EmptyKernel,went sm_80 cubin,went solver::touch"
    wheel_of solver-1-py3-none-any.whl "$OBJECTS/old.fatbin"
    fatweld diff solver-*.whl "$OBJECTS/new.fatbin" --json >report.json
    cuobjdump -xelf all "$OBJECTS/old.fatbin"
    jq -e --argjson size "$(stat -c %s ./*sm_80.cubin)" \
        '.targets[] | select(.name == "sm_80 cubin") | .change == "went" and .old_size == $size' report.json
    contains "$(fatweld diff solver-*.whl "$OBJECTS/old.fatbin")" "no target and no kernel has changed its size"
    refuses 2 "diff takes an old and a new file" fatweld diff solver-*.whl
}

@test "inspect gives the oldest driver for cubins from before CUDA 13 too" {
    fatbin_of unit.fatbin "$OLD" sm_{60,80}.cubin
    contains "$(fatweld inspect unit.fatbin)" "oldest driver: CUDA 12.0, for its sm_60 cubin"
    fatweld check unit.fatbin --driver 12.0
    same "$(finding_kinds unit.fatbin --driver 11.8)" "cubin-too-new cubin-too-new"
}

@test "GPUs are taken as PyTorch, CMake, nvidia-smi and people write them" {
    fatbin_of all.fatbin "$OLD" sm_{70,75,80,86,89,90,100,120}.cubin sm_{80,90,120}.ptx
    while IFS='|' read -r list kept; do
        fatweld package all.fatbin -o kept.fatbin --gpu "$list" >/dev/null
        same "$list: $(entries kept.fatbin | sed 's/sm_//g; s/\.cubin//g')" "$list: $kept"
    done <<'END'
8.0;9.0+PTX|80 90 90.ptx
8.0 8.6+ptx|80 86 80.ptx
7.5+PTX|75 120.ptx
50 80|80 80.ptx 120.ptx
80;100|80 100 80.ptx 90.ptx
compute_90|90 90.ptx
80-real;90-virtual|80 90 90.ptx
all-major|70 80 90 100 120 80.ptx 120.ptx
all|70 75 80 86 89 90 100 120 80.ptx 90.ptx 120.ptx
H100|90
a100, L4|80 89
RTX 4090|89
T4 RTX 3090 sm_90|75 86 90
NVIDIA GeForce RTX 5070 Ti,NVIDIA A100-SXM4-80GB,Tesla V100-PCIE-16GB|70 80 120
NVIDIA H100 80GB HBM3;NVIDIA RTX A6000;RTX 6000 Ada Generation;B200|86 89 90 100
Ampere;Hopper|80 86 90 80.ptx 90.ptx
END
    refuses 2 "'H1000' is not a GPU" fatweld check all.fatbin --gpu A100,H1000
    refuses 2 "'native' means the GPU of the machine that builds" fatweld check all.fatbin --gpu native
}

@test "each name that nvidia-smi prints means its GPU" {
    fatbin_of old.fatbin "$OLD" sm_50.cubin
    meaning() { exits_0_or_1 fatweld check old.fatbin --json --gpu "$1" | jq -r '[.files[].findings[].names[]] | join(" ")'; }
    while read -r gpu name; do
        same "$name: $(meaning "$name")" "$name: sm_$gpu"
    done < <(grep -v '^#' "$FIXTURES/gpu_names.txt")
    same "$(meaning $'name\r\nNVIDIA  H100 NVL\r\nTesla T4\r\n')" "sm_75 sm_90"
    same "$(meaning 'NVIDIA H100 sm_80')/$(meaning 'NVIDIA H100 Ampere')/$(meaning 'H100 100a')" "sm_80 sm_90/sm_80 sm_86 sm_90/sm_90 sm_100"
    for name in 'NVIDIA RTX 5000' 'NVIDIA Graphics Device' 'NVIDIA H100 A1OO'; do
        refuses 2 "is not a GPU" fatweld check old.fatbin --gpu "$name"
    done
}

@test "a driver may be named by its own number" {
    CODEC=size fatbin_of unit.fatbin "$OLD" sm_90.cubin
    for driver in 535.104.05 535 R535; do
        contains "$(exits_0_or_1 fatweld check unit.fatbin --driver $driver)" "needs driver 12.4, not 12.2"
    done
    fatweld check unit.fatbin --driver 550.54.15
    fatbin_of later.fatbin "$OLD" sm_90.ptx
    overwrite later.fatbin $((16 + 0x18)) '\x04\x00\x09' # PTX 9.4
    run -1 fatweld check later.fatbin --driver 610.43.02
    contains "${lines[0]}" "needs driver 13.4, not 13.3"
    run -0 fatweld check unit.fatbin --driver 990.1
    contains "$output" "driver 990.1 is later than fatweld knows, so it is taken to support CUDA 13.3"
    refuses 2 "not '340.1', which is no driver that fatweld knows" fatweld check unit.fatbin --driver 340.1
}
