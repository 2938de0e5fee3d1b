# shellcheck shell=bash
# The xgboost wheel, and the cubins of some of its units beside NVIDIA's fatbinary.
wheel=$(echo "$("$ROOT/tools/fetch-release" xgboost.whl)"/*.whl)
fatbinary=$("$ROOT/tools/fetch-release" cuda-13.5)/bin/fatbinary
export FATWELD_CACHE_DIR=

ROUNDS=1 WARMUP=0 RUNS=1 compare "package xgboost for sm_90 / unzip and zip" 1 "fatweld package $wheel --gpu sm_90 -o dist" \
    "sh -c 'unzip -q $wheel -d tree && cd tree && zip -qr ../again.whl .'" --prepare 'rm -rf dist again.whl'
fatweld inspect --entries --json tree/xgboost/lib/libxgboost.so >entries.json
largest=$(jq '[.files[0].entries[].size] | max / 1048576 | ceil' entries.json)
row "package xgboost for sm_90, MiB of memory" "$(peak_memory fatweld package "$wheel" --gpu sm_90 -o dist)" \
    $((64 + 3 * largest)) "its largest entry has $largest"

# The first four units whose cubins add up to between 4 and 8 MB. fatbinary takes one at a time.
fatweld extract tree/xgboost/lib/libxgboost.so --kind cubin -o cubins --json |
    jq -r '[.files | group_by(.container)[] | select(map(.size) | add | 4e6 < . and . < 8e6)][:4][] |
        map("--image3=kind=elf,sm=\(.target[3:]),file=\(.path)") | join(" ")' >units
make_fatbins() { awk -v start="$fatbinary -64 $2 --create=$1" '{ print start NR ".fatbin", $0 }' units; }
make_fatbins plain --compress=false | sh
cat plain?.fatbin >units.fatbin
for concat in '' --concat; do
    make_fatbins theirs "--compress-all --compress-mode=size $concat" >theirs.sh
    ROUNDS=3 WARMUP=0 RUNS=1 compare "--smallest / fatbinary --compress-mode=size $concat" 1 \
        "fatweld package units.fatbin -o ours.fatbin --smallest --driver $([[ $concat ]] && echo 13.4 || echo 13.0)" "sh theirs.sh"
    ours=$(stat -c %s ours.fatbin) theirs=$(cat theirs?.fatbin | wc -c)
    row "the size of that" "$(awk "BEGIN { printf \"%.4f\", $ours / $theirs }")" 1 "$ours bytes against $theirs"
done

# Ten times the members, all of which change; and ten times the containers in one file.
nvcc -fatbin -gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=sm_90 "$FIXTURES/shared_memory.cu" -o unit.fatbin
for count in 300 3000; do
    python3 "$FIXTURES/many_members.py" $count unit.fatbin $count.whl
    seq $count | sed 's/.*/unit.fatbin/' | xargs cat >$count.fatbin
done
for command in 'package --gpu sm_90 -o out.whl' 'check --gpu sm_90' inspect; do
    RUNS=1 compare "${command%% *} a wheel of 3,000 members / of 300" 12 "fatweld $command 3000.whl" "fatweld $command 300.whl"
done
RUNS=1 compare "package 3,000 containers / 300" 12 "fatweld package --gpu sm_90 -o out 3000.fatbin" "fatweld package --gpu sm_90 -o out 300.fatbin"
