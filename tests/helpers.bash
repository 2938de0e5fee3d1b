# shellcheck shell=bash disable=SC2154 # bats sets status, output and stderr
# Loaded by every test file. Each test runs in an empty folder, with a TMPDIR of its own.
bats_require_minimum_version 1.5.0
# shellcheck source=tests/toolchain.sh
. "$(dirname "${BASH_SOURCE[0]}")/toolchain.sh"

export LINKERS='bfd gold lld mold' OMP_TARGET_OFFLOAD=mandatory
unset "${!FATWELD_@}"
export FATWELD_CACHE_DIR=

setup() {
    enter_test_folder
}

# The linkers for one level of a test that takes -O0 and -O2. make test shares them out between
# the levels, and make test-full takes every pair. usage: linkers_at 0|2
linkers_at() {
    local halves=([0]='gold lld' [2]='bfd mold')
    if [[ -n ${FULL:-} ]]; then echo "$LINKERS"; else echo "${halves[$1]}"; fi
}

enter_test_folder() {
    cd "$BATS_TEST_TMPDIR" || return
    mkdir tmp
    export TMPDIR=$PWD/tmp
    watch_subshells
}

# Bash drops the status of a $(...) that is an argument, so `same "$(./a.out)" ...` would pass
# though the program crashed. Each failure in a subshell is written down, and fails the test at its
# end.
watch_subshells() {
    local handler
    set -o pipefail
    eval "handler=($(trap -p ERR))"
    # shellcheck disable=SC2064 # the handler is that of bats, and the depth is the test's own
    trap "record_failure \$? $BASH_SUBSHELL && :; ${handler[2]}" ERR
}

# usage: record_failure STATUS TEST_DEPTH. It returns that status, for the next handler.
record_failure() {
    ((BASH_SUBSHELL == $2)) ||
        echo "${BASH_SOURCE[1]##*/}:${BASH_LINENO[0]}: status $1 inside \$(...)" >>"$BATS_TEST_TMPDIR.failures"
    return "$1"
}

teardown() {
    ! cat "$BATS_TEST_TMPDIR.failures" 2>/dev/null
}

# For a command whose status 1 is an answer, as with grep. Any other still counts as a failure.
exits_0_or_1() {
    "$@" || (($? == 1))
}

# Each argument is a program, "toolkit" for nvcc with CUDA's headers and libraries,
# "device-runtime" for the GPU's OpenMP runtime, which is built only with LLVM's source, or
# "llvm-19-runtime" for flang 19's, which tools/install-deps unpacks.
have() {
    local tool
    for tool; do
        case $tool in
        toolkit) have_toolkit ;;
        device-runtime) [[ -f $BUILD/lib/fatweld/nvptx64/openmp.bc ]] ;;
        llvm-19-runtime) [[ -d $LLVM_19_RUNTIME ]] ;;
        *) type -P "$tool" >/dev/null ;;
        esac || return 1
    done
}

needs() {
    local tool
    for tool; do
        have "$tool" || skip "needs $tool"
    done
}

same() {
    [[ $1 == "$2" ]] || { printf 'expected: %s\n     got: %s\n' "$2" "$1" && return 1; }
}

contains() {
    [[ $1 == *"$2"* ]] || { printf 'expected to find: %s\nin: %.2000s\n' "$2" "$1" && return 1; }
}

lacks() {
    [[ $1 != *"$2"* ]] || { printf 'did not expect: %s\n' "$(grep -F -m 5 -- "$2" <<<"$1")" && return 1; }
}

# usage: refuses STATUS MESSAGE COMMAND...
# The command must fail with that status and message, and leave no file behind.
refuses() {
    local wanted=$1 message=$2 before
    shift 2
    before=$(find . | sort)
    run "$@"
    contains "$output" "$message"
    same "$status" "$wanted"
    same "$(find . | sort)" "$before"
}

# Runs a command that must succeed without a word.
silently() {
    run "$@"
    same "$status:$output" "0:"
}

# Prints a page's blocks of code, or only the one with that number, counted from 1.
# usage: blocks_of PAGE LANGUAGE [NUMBER]
blocks_of() {
    awk -v fence="\`\`\`$2" -v wanted="${3:-0}" \
        '/^```/ { is_inside = $0 == fence; count += is_inside; next } is_inside && (!wanted || count == wanted)' "$1"
}

right_answer() {
    case $1 in
    type_is | bindings_only) echo 'device sees a circle: T' ;;
    both_sides) echo 'host object: 1, device object: 2' ;;
    class_is) echo 'krylov: T, gmres: T' ;;
    dispatch) echo 'host object: 21, device object: 21' ;;
    finaliser) echo ' 21' ;;
    initialiser) echo ' T' ;;
    parallel_data) echo 'perimeters: 20 12 8' ;;
    zoo) echo '41 101 71 41 201 701 41 201 701 1 2' ;;
    esac
}

# The address, in hex with 0x, of a symbol in a linked file that was loaded at BASE.
# usage: address_of FILE SYMBOL [BASE]
address_of() {
    printf '%#x' $((0x$(nm "$1" | awk -v name="$2" '$3 == name && $2 != "b" { print $1 }') + ${3:-0}))
}

# usage: section_field FILE SECTION address|offset|size
section_field() {
    local -A columns=([address]=3 [offset]=4 [size]=5)
    echo $((0x$(readelf -SW "$1" | sed 's/^.*\] //' |
        awk -v name="$2" -v column="${columns[$3]}" '$1 == name && !seen++ { print $column }')))
}

# usage: overwrite FILE OFFSET BYTES, with the bytes as printf escapes
overwrite() {
    printf '%b' "$3" | dd of="$1" bs=1 seek="$2" conv=notrunc status=none
}

# Builds the stand-in driver and cudart in the current folder. They write what they see to
# calls.log in the folder where the program runs.
build_standins() {
    local compile=(clang -shared -fPIC -D_GNU_SOURCE "$ROOT/tests/standins/record.c")
    mkdir driver cudart
    "${compile[@]}" "$ROOT/tests/standins/driver.c" -Wl,-soname,libcuda.so.1 -o driver/libcuda.so.1
    ln -s libcuda.so.1 driver/libcuda.so
    "${compile[@]}" "$ROOT/tests/standins/cudart.c" -o cudart/libcudart.so
    export DRIVER=$PWD/driver CUDART=$PWD/cudart
}

# Where the stand-ins saw a file loaded. usage: base_of FILE
base_of() {
    awk -v file="$1" '$1 == "loaded" && $2 == file { print $3; exit }' calls.log
}

# The line that the stand-ins record when a file's own section is registered.
registration_of() {
    printf 'register-pages %#x %d flags 3' \
        $(($(base_of "$1") + $(section_field "$1" __nv_type_info address))) \
        "$(section_field "$1" __nv_type_info size)"
}

# The calls so far, one word each.
calls() {
    grep -vE '^(loaded|holds|context) ' calls.log | cut -d' ' -f1 | uniq | xargs
}

# usage: slot_holds FILE, which is where the descriptor should be
slot_holds() {
    same "$(grep '^holds _QMshapesEXdtXcircleXhostaddr' calls.log | tail -n 1 | cut -d' ' -f3)" \
        "$(address_of "$1" _QMshapesEXdtXcircle "$(base_of "$1")")"
}

SLOT='_Q[A-Za-z0-9_$]*Xhostaddr[0-9a-f]{16}'

slots_in() {
    sed -n '/\.attribute(\.managed)/p' "$1" | exits_0_or_1 grep -oE "$SLOT" | sort | xargs
}

# The slots without their tags.
slotted_in() {
    slots_in "$1" | sed -E 's/Xhostaddr[0-9a-f]{16}//g'
}

assembles() {
    needs ptxas
    ptxas -c -arch="${2:-sm_90}" "$1" -o /dev/null
}

on_standin() {
    rm -f calls.log
    LD_LIBRARY_PATH=$DRIVER "$@"
}

# The loaded code must move both halves of the descriptor's address, and no longer name it.
# usage: loaded_cubin_is_patched FILE DESCRIPTOR
loaded_cubin_is_patched() {
    local address code
    address=$(address_of "$1" "$2" "$(base_of "$1")")
    code=$(nvdisasm loaded.cubin | grep -E 'MOV|\.dword')
    lacks "$code" "($2)"
    # nvdisasm may print a half with its top bit set as a negative number.
    grep -E ", ($(printf '%#x|-%#x' $((address & 0xffffffff)) $((-address & 0xffffffff)))) ;" <<<"$code"
    contains "$code" "$(printf ', %#x ;' $((address >> 32)))"
}

# Each cubin that cudart was given must hold the host's address among its constants,
# and have no relocation left that would overwrite it. usage: cubins_are_patched FATBIN CUBIN_COUNT
cubins_are_patched() {
    local address cubin
    address=$(address_of a.out _QMshapesEXdtXcircle "$(base_of a.out)")
    rm -f ./*.cubin
    cuobjdump -xelf all "$1"
    same "$(find . -name '*.cubin' | wc -l)" "$2"
    for cubin in ./*.cubin; do
        nvdisasm "$cubin" >/dev/null
        od -An -v -tx8 -j "$(section_field "$cubin" .nv.constant4 offset 2>/dev/null)" -N 64 "$cubin" |
            grep "$(printf '%016x' "$address")"
        lacks "$(readelf -rW "$cubin" 2>/dev/null)" _QMshapesEXdtXcircle
    done
}

# The PTX that cudart was given must hold the host's address as a number, and still assemble.
ptx_is_patched() {
    cuobjdump -ptx "$1" | sed -n '/^\.version/,$p' >patched.ptx
    grep -E "mov.u64.*$(printf '0x%016x' "$(address_of a.out _QMshapesEXdtXcircle "$(base_of a.out)")")" patched.ptx
    assembles patched.ptx
}

# eu-elflint must print no kind of message for the second file that it does not for the first.
# Version 0.188 does not know R_AARCH64_IRELATIVE, even in the C library, so those are counted.
lints_no_worse() {
    needs eu-elflint
    kinds() {
        local resolvers
        resolvers=$(readelf -rW "$1" | exits_0_or_1 grep -c R_AARCH64_IRELATIVE)
        exits_0_or_1 eu-elflint -q --gnu-ld "$1" 2>&1 |
            awk -v excused="$resolvers" '!/invalid type/ || excused-- <= 0' |
            sed -E 's/\[ *[0-9]+\]|\([^)]*\)//g; s/0x[0-9a-f]+|[0-9]+/N/g' | sort -u
    }
    same "$(comm -13 <(kinds "$1") <(kinds "$2"))" ""
}

# usage: retrofit IN OUT OPTION...
# With what always holds: the result lints no worse, and a second run changes nothing.
retrofit() {
    fatweld retrofit "$1" -o "$2" "${@:3}"
    lints_no_worse "$1" "$2"
    fatweld retrofit "$2" -o again "${@:3}" 2>/dev/null
    cmp "$2" again
}
