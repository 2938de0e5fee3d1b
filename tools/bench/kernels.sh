# shellcheck shell=bash
# What the Fortran runtime costs a kernel, and a build.
slowest=0
for source in "$CASES"/gpu/*.[fF]90; do
    name=$(basename "${source%.*}")
    # shellcheck disable=SC2016 # the inner shell expands them
    FATWELD_CACHE_DIR='' /usr/bin/time -f '%U %S' -o seconds bash -c '"$@" -c "$0" -o unit.o && "$@" -save-temps unit.o' \
        "$source" fatweld-flang -O2 -fopenmp --offload-arch=sm_90 2>log || { cat log >&2 && exit 1; }
    read -r slowest slowest_name < <(awk -v name="$name" -v most="$slowest" -v most_name="${slowest_name:-}" \
        '{ print ($1 + $2 > most ? $1 + $2 " " name : most " " most_name) }' seconds)
    [[ $name == array_assignment ]] || continue
    read -r _ registers stack < <(resources_of a.out.sm_90.cubin)
    row "registers of a kernel that assigns reals" "$registers" 64 ''
    row "its stack, in bytes" "$stack" 256 ''
done
row "the slowest case's build, in seconds of processor time" "$slowest" 10 "$slowest_name"
