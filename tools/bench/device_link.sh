# shellcheck shell=bash
# Eight independent CUDA units of twelve kernels each, to sm_90 cubins, on two cores.
for unit in {1..8}; do
    "$ROOT/tests/generate-unit" "unit$unit" 12 >"unit$unit.cu"
done
"$ROOT/tests/generate-unit" unit8 12 2 >changed.cu
for source in ./*.cu; do
    clang_cuda -O2 --offload-arch=sm_90 "$source"
done
echo 'int main(void) { return 0; }' | gcc -c -xc - -o main.o

seven="main.o $(echo unit{1..7}.o) -L$CUDA_DIR/lib64 -lcudart"
ours="taskset -c 0,1 clang++ -fuse-ld=fatweld $seven -o ours"
theirs="taskset -c 0,1 clang++ --offload-link -foffload-lto --cuda-path=$CUDA_DIR $seven unit8.o -o theirs"
export FATWELD_CACHE_DIR=$PWD/cache

RUNS=3 WARMUP=0 compare "device link of 96 kernels / clang++ --offload-link" 0.7 "$ours unit8.o" "$theirs" --prepare 'rm -rf cache'
reference=${theirs_time:?}
$ours unit8.o
cp -r cache warm
against_clang() {
    hyperfine -N --style none --runs 5 --export-json times.json "${@:3}"
    row "$1" "$(jq ".results[0].median / $reference * 1000 | round / 1000" times.json)" "$2" \
        "$(printf '%.3f s against %.3f s' "$(jq '.results[0].median' times.json)" "$reference")"
}
against_clang "the same again, unchanged" 0.05 "$ours unit8.o"
against_clang "the same with one unit changed" 0.25 "$ours changed.o" --prepare 'sh -c "rm -r cache && cp -r warm cache"'

$ours unit8.o
row "kernels with more registers or stack than from clang" "$(worse_kernels ours theirs | wc -l)" 0 \
    "of $(resources_of ours | wc -l)"
unset FATWELD_CACHE_DIR
