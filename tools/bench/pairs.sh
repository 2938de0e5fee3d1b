# shellcheck shell=bash
# Classes against the same program flattened by hand, in the simulator's counts for sm_90.
# shellcheck source=tests/pairs/pairs.sh
. "$ROOT/tests/pairs/pairs.sh"
gpu=(-fopenmp --offload-arch=sm_90 -fuse-ld=lld)

# usage: measure PROGRAM. Prints its instructions, registers and stack.
measure() {
    SIMULATOR_COUNTS=$1.json on_simulator "./$1" >"$1.out"
    echo "$(jq .instructions "$1.json") $(most_resources_of "$1")"
}

for pair in $PAIRS; do
    build_pair "$pair" classes classes fatweld-flang "${gpu[@]}"
    build_pair "$pair" flat flat fatweld-flang "${gpu[@]}"
    build_pair "$pair" flat stock flang "${gpu[@]}" -Xoffload-linker -L"$(fatweld --print-device-lib-dir)" 2>/dev/null
    read -r count registers stack < <(measure classes)
    read -r flat_count flat_registers flat_stack < <(measure flat)
    read -r stock_count stock_registers stock_stack < <(measure stock)
    cmp flat.out stock.out
    [[ $pair == heat ]] || cmp classes.out flat.out
    row "$pair: instructions, classes / flattened" "$(ratio "$count" "$flat_count")" \
        "$([[ $pair == heat ]] && echo 1.15 || echo 1.5)" "$count against $flat_count"
    row "$pair: the same / flattened, from stock flang" "$(ratio "$count" "$stock_count")" 1 \
        "against $stock_count, in $stock_registers registers and $stock_stack bytes of stack"
    row "$pair: registers above the flattened form's" $((registers - flat_registers)) 8 \
        "$registers against $flat_registers; stack $stack against $flat_stack"
done

for count in 20 200; do
    build_pair $count classes $count.o fatweld-flang "${gpu[@]:0:2}" -c
done
FATWELD_CACHE_DIR='' compare_processor_time "the link of 200 extensions / of 20" 12 \
    "fatweld-flang ${gpu[*]} 200.o" "fatweld-flang ${gpu[*]} 20.o"
