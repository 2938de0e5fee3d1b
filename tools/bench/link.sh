# shellcheck shell=bash
# Whole link commands, with lld. Each object is a module whose types extend one another.

# usage: make_objects FOLDER OBJECT_COUNT TYPE_COUNT
# One is compiled, and the others are copies in which its name is replaced.
make_objects() {
    local type number
    mkdir "$1"
    {
        printf 'module m0000zz\ntype t0\ninteger :: id\nend type\n'
        for type in $(seq "$(($3 - 1))"); do
            printf 'type, extends(t0) :: t%d\nreal :: x%d(4)\nend type\n' "$type" "$type"
        done
        printf 'contains\n'
        for type in $(seq "$(($3 - 1))"); do
            printf 'subroutine make%d(s)\nclass(t0), allocatable :: s\nallocate(t%d :: s)\nprint *, s%%id\nend subroutine\n' "$type" "$type"
        done
        printf 'end module\n'
    } >unit.f90
    flang -O2 -fPIC -c unit.f90
    for number in $(seq -f %04g "$2"); do
        LC_ALL=C sed "s/m0000zz/m${number}zz/g" unit.o >"$1/$number.o"
    done
    printf '%s\n' "$1"/*.o >"$1.list"
}

make_objects base 300 5
make_objects more-objects 3000 5
make_objects more-types 300 50
flang -fPIC -c "$FIXTURES"/{shapes,main}.f90
echo 'int classify_(void) { return 0; }' | gcc -c -xc - -o host.o
nvcc_with_descriptor -gencode arch=compute_90,code=sm_90 "$FIXTURES/classify.cu"
export FATWELD_LD=lld
host="flang main.o shapes.o host.o" device="flang main.o shapes.o classify.o -L$CUDA_DIR/lib64 -lcudart -lstdc++"

# These differ by less than a machine drifts in a few seconds, so they take turns run by run.
ROUNDS=100 RUNS=1 WARMUP=0 compare "link 300 objects, no device code / lld" 1.10 "$host @base.list -fuse-ld=fatweld -o ours" \
    "$host @base.list -fuse-ld=lld -o theirs"
cmp ours theirs
ROUNDS=100 RUNS=1 WARMUP=0 compare "the same with device code / lld" 1.25 "$device @base.list -fuse-ld=fatweld -o ours" \
    "$device @base.list -fuse-ld=lld -o theirs"
fatweld check ours >/dev/null

read -ra command <<<"$device -fuse-ld=fatweld"
small=$(peak_memory "${command[@]}" @base.list)
for more in objects types; do
    RUNS=2 compare "ten times the $more, time" 12 "${command[*]} @more-$more.list" "${command[*]} @base.list"
    large=$(peak_memory "${command[@]}" @more-$more.list)
    row "ten times the $more, memory" "$(awk "BEGIN { printf \"%.3f\", $large / $small }")" 12 "$large MiB against $small MiB"
done
unset FATWELD_LD
