# shellcheck shell=bash
# What maps cost on the CPU device, in processor time, and how many calls they make of a GPU's driver.
export OMP_TARGET_OFFLOAD=mandatory OMP_NUM_THREADS=1 FATWELD_LD=lld
build_shims

# usage: ratio_row WORK TARGET OURS THEIRS UNIT
ratio_row() {
    row "$1" "$(awk "BEGIN { printf \"%.4f\", $3 / $4 }")" "$2" "$3 $5 against $4"
}

# usage: median FILE COLUMN
median() {
    awk -v column="$2" '{ print $column }' "$1" | sort -g | awk '{ all[NR] = $1 } END { print all[int((NR + 1) / 2)] }'
}

# The file has polymorphic types, and the runtime looks at each list.
cat >launches.f90 <<'END'
use types
real, allocatable :: field(:)
type(top) :: settings
real :: total
allocate(field(16), source=1.)
total = 0
!$omp target data map(field, settings)
call cpu_time(start)
do i = 1, 50000
  !$omp target map(field, total)
  total = total + field(3)
  !$omp end target
end do
call cpu_time(finish)
!$omp end target data
print *, finish - start
end
END
flang -O2 -fopenmp "$CPU" -c "$FIXTURES/maps/types.f90" launches.f90 "$CASES/maps/scale.f90"
link_openmp "$CPU" launches.o types.o -o stock -fuse-ld=lld
link_openmp "$CPU" launches.o types.o -o welded -fuse-ld=fatweld
for _ in {1..61}; do
    ./welded >>welded.times
    ./stock >>stock.times
done
ratio_row "50,000 launches with no derived type / stock" 1.05 "$(median welded.times 1)" "$(median stock.times 1)" s

link_openmp "$CPU" scale.o -o scale -fuse-ld=fatweld
PATH=$(last_release):$PATH link_openmp "$CPU" scale.o -o released -fuse-ld=fatweld
# usage: measure PROGRAM COUNT LAUNCHES, which prints the entry's time, a launch's, and that of all
measure() {
    "./$1" holders "$2" "$3" | awk -v launches="$3" '{ print $(NF - 4), $(NF - 2), $(NF - 4) + $(NF - 2) * launches / 1000 + $NF }'
}
for _ in {1..15}; do
    measure scale 100000 20 >>many.times
    measure scale 10000 20 >>some.times
    measure released 100000 2 >>released.times
done
ratio_row "a launch on 100,000 resident objects / a2246a8" 0.01 "$(median many.times 2)" "$(median released.times 2)" ms
ratio_row "their entry / a2246a8" 0.4 "$(median many.times 1)" "$(median released.times 1)" s
ratio_row "their entry, 20 launches and exit / 10,000 objects" 12 "$(median many.times 3)" "$(median some.times 3)" s
many=$(peak_memory ./scale holders 100000 1) some=$(peak_memory ./scale holders 10000 1)
row "the same in memory" "$(ratio "$many" "$some")" 12 "$many MiB against $some, or $((((many - some) << 20) / 90000)) bytes for an object"

# The other run maps nothing. With no launch, and an exit that only frees, the difference is the entry's.
make -s -C "$ROOT" simulator
fatweld-flang -O2 -fopenmp --offload-arch=sm_90 "$CASES/maps/scale.f90" -o for-gpu
driver_calls() {
    SIMULATOR_COUNTS=counts.json on_simulator ./for-gpu "$@" >/dev/null
    jq '[.driver_calls_by_kind | to_entries[] | select(.key | test("cuMem(Alloc|cpy)|Synchronize")).value] | add // 0' counts.json
}
row "the entry's allocations, copies and waits, on the simulator" $(($(driver_calls holders 100000 0) - $(driver_calls history 1 0))) 10 calls
