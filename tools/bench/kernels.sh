# shellcheck shell=bash
# What the Fortran runtime costs a kernel, and a build.
for source in "$CASES"/gpu/*.[fF]90; do
    program=$(basename "${source%.*}")
    # shellcheck disable=SC2016 # the inner shell expands them
    FATWELD_CACHE_DIR='' /usr/bin/time -f '%U %S' -o seconds bash -c '"$@" -c "$0" -o unit.o && "$@" -save-temps unit.o' \
        "$source" fatweld-flang -O2 -fopenmp --offload-arch=sm_90 2>log || { cat log >&2 && exit 1; }
    kernels=$(awk '/!\$omp target/ && !/target (data|enter|exit|update)/ { count++ } END { print count + 0 }' "$source")
    awk -v program="$program" -v kernels="$kernels" '{ print $1 + $2, program, kernels }' seconds >>builds
    if [[ $program == array_assignment ]]; then
        read -r _ registers stack < <(resources_of a.out.sm_90.cubin)
        row "registers of a kernel that assigns reals" "$registers" 64 ''
        row "its stack, in bytes" "$stack" 256 ''
    fi
done
# usage: slowest WORK AWK_PROGRAM
slowest() {
    read -r seconds program kernels < <(awk "$2" builds | sort -gr | sed -n 1p)
    row "$1" "$seconds" 10 "$program, with $kernels"
}
# shellcheck disable=SC2016 # they are awk's
{
    slowest "the slowest build of one or two kernels, in processor seconds" '$3 <= 2'
    slowest "the slowest of more, for each of its kernels" '$3 > 2 { $1 /= $3; print }'
}
