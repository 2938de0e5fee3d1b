# shellcheck shell=bash
# Programs that are written once with classes and once flattened, for a test, a benchmark and the
# GPU bundle.
export PAIRS='heat calls tree select 2 16 200'

# usage: pair_sources PAIR classes|flat. Lists the Fortran files, after writing any that it must.
pair_sources() {
    case $1:$2 in
    heat:classes) printf '%s\n' "$ROOT"/examples/heat/{material,solids,wall,main}.f90 ;;
    heat:flat) echo "$ROOT/tests/pairs/heat_flat.f90" ;;
    *) "$ROOT/tests/pairs/generate" "$1" "$2" >"$1-$2.f90" && echo "$1-$2.f90" ;;
    esac
}

# usage: build_pair PAIR classes|flat OUTPUT COMPILER ARG...
build_pair() {
    local sources
    mapfile -t sources < <(pair_sources "$1" "$2")
    "${@:4}" -O2 "${sources[@]}" -o "$3"
}

# The most that any of a program's kernels takes, as cuobjdump reads its cubin: registers, then stack.
most_resources_of() {
    rm -rf "$1.code"
    fatweld extract "$1" -o "$1.code" >/dev/null
    resources_of "$1.code"/*.cubin |
        awk '$2 > r { r = $2 } $3 !~ /^[0-9]+$/ { u = 1 } $3 > s { s = $3 } END { print r, u ? "unknown" : s + 0 }'
}
